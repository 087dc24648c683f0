DROP INDEX "keyturn"."outbox_next";--> statement-breakpoint
ALTER TABLE "keyturn"."outbox" ADD COLUMN "app_id" text COLLATE "C";--> statement-breakpoint
CREATE INDEX "outbox_notices" ON "keyturn"."outbox" USING btree ("app_id","due_at") WHERE "keyturn"."outbox"."state" = 'pending' and "keyturn"."outbox"."app_id" is not null;--> statement-breakpoint
CREATE INDEX "outbox_next" ON "keyturn"."outbox" USING btree ("priority","due_at") WHERE "keyturn"."outbox"."state" = 'pending' and "keyturn"."outbox"."app_id" is null;