CREATE TABLE "keyturn"."applications" (
	"id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"status" text DEFAULT 'active' NOT NULL,
	"version" integer DEFAULT 1 NOT NULL,
	"secret_hash" text,
	"old_secret_hash" text,
	"old_secret_expires_at" timestamp with time zone,
	"redirect_uris" text[] DEFAULT '{}' NOT NULL,
	"post_logout_redirect_uris" text[] DEFAULT '{}' NOT NULL,
	"backchannel_logout_uri" text,
	"audiences" text[] DEFAULT '{}' NOT NULL,
	"device" boolean DEFAULT false NOT NULL,
	"consent" boolean DEFAULT false NOT NULL,
	"require_role" text,
	"require_multi_factor" boolean DEFAULT false NOT NULL,
	"id_token_alg" text DEFAULT 'RS256' NOT NULL,
	"access_token_alg" text DEFAULT 'ES256' NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "applications_name" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "keyturn"."consents" (
	"subject_id" text COLLATE "C" NOT NULL,
	"app_id" text COLLATE "C" NOT NULL,
	"scopes" text[] DEFAULT '{}' NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "consents_pkey" PRIMARY KEY("subject_id","app_id")
);
--> statement-breakpoint
CREATE TABLE "keyturn"."device_requests" (
	"hash" "bytea" PRIMARY KEY NOT NULL,
	"user_code" "bytea" NOT NULL,
	"app_id" text COLLATE "C" NOT NULL,
	"scopes" text[] DEFAULT '{}' NOT NULL,
	"audience" text[] DEFAULT '{}' NOT NULL,
	"approved_by" uuid,
	"denied" boolean DEFAULT false NOT NULL,
	"polled_at" timestamp with time zone,
	"expires_at" timestamp with time zone NOT NULL,
	CONSTRAINT "device_requests_user_code" UNIQUE("user_code")
);
--> statement-breakpoint
CREATE TABLE "keyturn"."signing_keys" (
	"kid" text COLLATE "C" PRIMARY KEY NOT NULL,
	"alg" text NOT NULL,
	"public_jwk" jsonb NOT NULL,
	"sealed" "bytea" NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"signs_from" timestamp with time zone DEFAULT now() NOT NULL,
	"expires_at" timestamp with time zone
);
--> statement-breakpoint
ALTER TABLE "keyturn"."challenges" ADD COLUMN "require_multi_factor" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."sessions" ADD COLUMN "app_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "keyturn"."sessions" ADD COLUMN "parent_id" uuid;--> statement-breakpoint
ALTER TABLE "keyturn"."sessions" ADD COLUMN "offline" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."sessions" ADD COLUMN "scopes" text[];--> statement-breakpoint
ALTER TABLE "keyturn"."sessions" ADD COLUMN "audience" text[];--> statement-breakpoint
ALTER TABLE "keyturn"."consents" ADD CONSTRAINT "consents_subject_id_accounts_subject_id_fk" FOREIGN KEY ("subject_id") REFERENCES "keyturn"."accounts"("subject_id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "keyturn"."consents" ADD CONSTRAINT "consents_app_id_applications_id_fk" FOREIGN KEY ("app_id") REFERENCES "keyturn"."applications"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "keyturn"."device_requests" ADD CONSTRAINT "device_requests_app_id_applications_id_fk" FOREIGN KEY ("app_id") REFERENCES "keyturn"."applications"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "consents_app" ON "keyturn"."consents" USING btree ("app_id");--> statement-breakpoint
CREATE INDEX "device_requests_app" ON "keyturn"."device_requests" USING btree ("app_id");--> statement-breakpoint
CREATE INDEX "device_requests_expiry" ON "keyturn"."device_requests" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "sessions_parent" ON "keyturn"."sessions" USING btree ("parent_id") WHERE "keyturn"."sessions"."parent_id" is not null;--> statement-breakpoint
CREATE INDEX "sessions_app" ON "keyturn"."sessions" USING btree ("app_id") WHERE "keyturn"."sessions"."app_id" is not null;