-- The tables and rows that the connector finds for its snapshot.
CREATE EXTENSION hstore;
CREATE EXTENSION ltree;
CREATE TYPE mood AS ENUM ('calm', 'cross');

CREATE TABLE kinds (
  id integer PRIMARY KEY,
  flag boolean, small smallint, big bigint, single real, dbl double precision,
  price numeric(12,2), hundreds numeric(5,-2), free numeric, cash money,
  words text, short varchar(10), raw bytea,
  day date, clock3 time(3), clock time, clocktz timetz,
  stamp3 timestamp(3), stamp timestamp, stamptz timestamptz, span interval,
  uid uuid, doc json, docb jsonb, markup xml, feeling mood, path ltree, pairs hstore,
  bits bit(10), spot point, address inet,
  ints integer[], texts text[], days date[], prices numeric(6,2)[], uids uuid[], stamps timestamptz[]
);
INSERT INTO kinds VALUES (
  1, true, -32768, 9007199254740993, 0.1, 1e-7,
  -1234567890.12, 12300, 123456789012345678901234567890.123456789, 12.34,
  E'é "😀" \\ \n', '', '\x00ff10',
  '2024-02-29', '23:59:59.123', '01:02:03.456789', '10:00:00.5+02',
  '1969-12-31 23:59:59.999', '2024-02-29 12:34:56.789012', '2024-02-29 12:34:56.789012+02',
  '1 year 2 months -3 days 04:05:06.78',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": 2}', '{"n": 12345678901234567890.5}', '<a>b</a>', 'cross',
  'top.leaf', 'a=>1', B'0100000011', '(1.5,2)', '10.1.2.3',
  '{1,NULL,-3}', '{"a,b",""}', '{2024-02-29}', '{1.50,-0.01}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}',
  '{"2024-02-29 12:00:00+00"}'
);

CREATE TABLE edges (id integer PRIMARY KEY, day date, stamp3 timestamp(3), stamp timestamp, stamptz timestamptz,
  dbl double precision, clock time);
INSERT INTO edges VALUES
  (1, 'infinity', 'infinity', 'infinity', 'infinity', 'Infinity', '24:00'),
  (2, '-infinity', '-infinity', '-infinity', '-infinity', '-Infinity', '00:00'),
  (3, '0001-01-01', '0001-01-01', '0001-01-01', '0001-01-01 00:00+00', 'NaN', NULL),
  (4, '9999-12-31', '9999-12-31', '9999-12-31', '9999-12-31 00:00+00', 0, NULL);

-- No column may be null, so a delete holds a made-up value for each.
CREATE TABLE required (LIKE kinds INCLUDING INDEXES);
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'required'::regclass AND attnum > 0 LOOP
    EXECUTE format('ALTER TABLE required ALTER %I SET NOT NULL', name);
  END LOOP;
END $$;

-- The columns are named after the parts of an envelope on purpose.
CREATE TABLE plain (id integer PRIMARY KEY, op text NOT NULL, after text, source text DEFAULT 'web');
CREATE TABLE whole (LIKE plain INCLUDING ALL);
ALTER TABLE whole REPLICA IDENTITY FULL;

CREATE TABLE defaults (id integer PRIMARY KEY, state text NOT NULL DEFAULT 'new', price numeric(6,2) NOT NULL DEFAULT 9.99,
  day date NOT NULL DEFAULT '2020-01-01', raw bytea NOT NULL DEFAULT 'é', dbl double precision NOT NULL DEFAULT 2,
  stamptz timestamptz NOT NULL DEFAULT now(), uid uuid NOT NULL DEFAULT gen_random_uuid());

-- A low target moves values of a few hundred bytes out of line, once a row is over 2 kB.
CREATE TABLE toast (id integer PRIMARY KEY, n integer, words text, docb jsonb, raw bytea, pairs hstore,
  texts text[], docs jsonb[], ints integer[], bigs bigint[], days date[], uids uuid[])
  WITH (toast_tuple_target = 128);
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'toast'::regclass AND attnum > 2 LOOP
    EXECUTE format('ALTER TABLE toast ALTER %I SET STORAGE EXTERNAL', name);
  END LOOP;
END $$;
CREATE TABLE toast_whole (LIKE toast INCLUDING ALL) WITH (toast_tuple_target = 128);
ALTER TABLE toast_whole REPLICA IDENTITY FULL;

CREATE TABLE emptied (id integer PRIMARY KEY);
CREATE TABLE done (id integer PRIMARY KEY);
