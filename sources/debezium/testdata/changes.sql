-- What the connector streams. An empty line ends a transaction.
CREATE TEMPORARY TABLE copy AS TABLE kinds;
UPDATE copy SET id = 2;
INSERT INTO kinds TABLE copy;
INSERT INTO kinds (id) VALUES (3);
INSERT INTO edges SELECT id + 4, day, stamp3, stamp, stamptz, dbl, clock FROM edges ORDER BY id;

INSERT INTO required SELECT * FROM kinds WHERE id = 1;
DELETE FROM required;
INSERT INTO defaults (id) VALUES (1);
DELETE FROM defaults;

INSERT INTO plain VALUES (1, 'd', 'a', NULL);
INSERT INTO whole VALUES (1, 'd', 'a', NULL);

UPDATE plain SET after = 'b';
UPDATE whole SET after = 'b';
UPDATE plain SET id = 2;
UPDATE whole SET id = 2;

DELETE FROM plain;
DELETE FROM whole;

INSERT INTO toast VALUES (1, 1, repeat('x', 2100), to_jsonb(repeat('x', 300)), repeat('x', 300)::bytea,
  hstore('a', repeat('x', 300)), ARRAY[repeat('x', 300)], ARRAY[to_jsonb(repeat('x', 300))],
  array_fill(7, '{80}'), array_fill(7::bigint, '{40}'), array_fill('2024-02-29'::date, '{80}'),
  array_fill('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '{20}'));
INSERT INTO toast_whole TABLE toast;

UPDATE toast SET n = 2;
UPDATE toast_whole SET n = 2;
UPDATE toast SET id = 2;
UPDATE toast_whole SET id = 2;

TRUNCATE emptied;
SELECT pg_logical_emit_message(true, 'note', 'no row');

INSERT INTO done VALUES (1);
