CREATE TABLE "keyturn"."groups" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "keyturn"."groups_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"name" text COLLATE "C" NOT NULL,
	"role_ids" integer[] DEFAULT '{}' NOT NULL,
	CONSTRAINT "groups_name" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "keyturn"."role_revision" (
	"revision" uuid PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE "keyturn"."roles" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "keyturn"."roles_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"name" text COLLATE "C" NOT NULL,
	"app_id" text COLLATE "C",
	"require_multi_factor" boolean DEFAULT false NOT NULL,
	CONSTRAINT "roles_name" UNIQUE NULLS NOT DISTINCT("name","app_id")
);
--> statement-breakpoint
ALTER TABLE "keyturn"."account_tokens" ALTER COLUMN "email" DROP NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ALTER COLUMN "email" DROP NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "username" text;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "username_key" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "name" text;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "given_name" text;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "family_name" text;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "attributes" jsonb;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "require_new_password" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."accounts" ADD COLUMN "require_multi_factor" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."subjects" ADD COLUMN "role_ids" integer[] DEFAULT '{}' NOT NULL;--> statement-breakpoint
ALTER TABLE "keyturn"."subjects" ADD COLUMN "group_ids" integer[] DEFAULT '{}' NOT NULL;--> statement-breakpoint
CREATE UNIQUE INDEX "accounts_username" ON "keyturn"."accounts" USING btree ("username_key") WHERE "keyturn"."accounts"."username_key" is not null;--> statement-breakpoint
CREATE INDEX "subjects_roles" ON "keyturn"."subjects" USING gin ("role_ids") WHERE "keyturn"."subjects"."role_ids" <> '{}';--> statement-breakpoint
CREATE INDEX "subjects_groups" ON "keyturn"."subjects" USING gin ("group_ids") WHERE "keyturn"."subjects"."group_ids" <> '{}';--> statement-breakpoint
INSERT INTO "keyturn"."role_revision" VALUES (gen_random_uuid());
