-- Both databases get these: the source to be captured, the target to hold what is expected.
CREATE TABLE public.items (
    id integer PRIMARY KEY,
    rev bigint NOT NULL,
    balance numeric(12, 2) NOT NULL,
    doc text,
    blob bytea,
    flag boolean,
    small smallint,
    single real,
    dbl double precision,
    free numeric,
    code varchar(20),
    day date,
    clock time,
    stamp3 timestamp(3),
    stamp timestamp,
    stamptz timestamptz,
    span interval,
    uid uuid,
    attributes jsonb,
    ints integer[],
    texts text[]
);

CREATE TABLE public.lines (
    region text,
    line integer,
    rev bigint NOT NULL,
    quantity integer NOT NULL,
    PRIMARY KEY (region, line)
);

CREATE SCHEMA audit;
CREATE TABLE audit.changes (table_name text NOT NULL, key_ends boolean NOT NULL, new_row jsonb);
