CREATE TABLE "keyturn"."search_backlog" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "keyturn"."search_backlog_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"subject_id" text COLLATE "C" NOT NULL,
	"onward" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "keyturn"."search_words" (
	"word" text COLLATE "C" NOT NULL,
	"subject_id" text COLLATE "C" NOT NULL,
	"shared" smallint NOT NULL,
	"signature" bigint NOT NULL,
	CONSTRAINT "search_words_pkey" PRIMARY KEY("word","subject_id","shared","signature")
);
--> statement-breakpoint
CREATE INDEX "search_words_subject" ON "keyturn"."search_words" USING btree ("subject_id");--> statement-breakpoint
CREATE FUNCTION "keyturn"."note_for_search"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    INSERT INTO "keyturn"."search_backlog" ("subject_id") SELECT "subject_id" FROM added;
    RETURN NULL;
  END IF;
  IF TG_OP = 'DELETE' THEN
    DELETE FROM "keyturn"."search_words" WHERE "subject_id" = OLD."subject_id";
  END IF;
  -- A deleted account is noted too, in case its words are being written at this moment.
  INSERT INTO "keyturn"."search_backlog" ("subject_id") VALUES (OLD."subject_id");
  RETURN NULL;
END $$;
--> statement-breakpoint
CREATE TRIGGER "search_added" AFTER INSERT ON "keyturn"."accounts" REFERENCING NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION "keyturn"."note_for_search"();
--> statement-breakpoint
CREATE TRIGGER "search_changed" AFTER UPDATE OF "email", "username", "name", "given_name", "family_name" OR DELETE
  ON "keyturn"."accounts" FOR EACH ROW EXECUTE FUNCTION "keyturn"."note_for_search"();
--> statement-breakpoint
-- The accounts that exist already are indexed in the background.
INSERT INTO "keyturn"."search_backlog" ("subject_id", "onward") SELECT '', true FROM "keyturn"."accounts" LIMIT 1;
