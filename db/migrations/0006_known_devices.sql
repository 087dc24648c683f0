CREATE TABLE "keyturn"."known_devices" (
	"hash" "bytea" PRIMARY KEY NOT NULL,
	"subject_id" text COLLATE "C" NOT NULL,
	"session_id" uuid,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
ALTER TABLE "keyturn"."lockout_hits" ADD COLUMN "locks_for" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."lockout_hits" ADD COLUMN "target" "bytea";--> statement-breakpoint
ALTER TABLE "keyturn"."outbox" ADD COLUMN "priority" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."refresh_tokens" ADD COLUMN "names_session" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."known_devices" ADD CONSTRAINT "known_devices_subject_id_accounts_subject_id_fk" FOREIGN KEY ("subject_id") REFERENCES "keyturn"."accounts"("subject_id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "known_devices_subject" ON "keyturn"."known_devices" USING btree ("subject_id");--> statement-breakpoint
CREATE INDEX "known_devices_expiry" ON "keyturn"."known_devices" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "lockout_hits_target" ON "keyturn"."lockout_hits" USING btree ("target") WHERE "keyturn"."lockout_hits"."target" is not null;--> statement-breakpoint
CREATE INDEX "outbox_next" ON "keyturn"."outbox" USING btree ("priority","due_at") WHERE "keyturn"."outbox"."state" = 'pending';