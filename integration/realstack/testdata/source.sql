-- Uncompressed, so that these are TOASTed and left out of updates.
ALTER TABLE items ALTER doc SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL;

CREATE SEQUENCE revisions;
CREATE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    new.rev := nextval('revisions');
    RETURN new;
END $$;

-- The arguments name the key.
CREATE FUNCTION audit.note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit.changes
    SELECT tg_table_name, tg_op <> 'INSERT' AND bool_or(to_jsonb(old) -> part IS DISTINCT FROM to_jsonb(new) -> part), to_jsonb(new)
    FROM unnest(tg_argv) part;
    RETURN NULL;
END $$;

CREATE TRIGGER revise BEFORE INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION revise();
CREATE TRIGGER revise BEFORE INSERT OR UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION revise();
CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON items FOR EACH ROW EXECUTE FUNCTION audit.note('id');
CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION audit.note('region', 'line');

CREATE FUNCTION large(n integer) RETURNS text LANGUAGE sql RETURN repeat(md5(n::text), 100);

-- n decides the values.
CREATE FUNCTION add_item(item integer, n integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF n % 7 = 0 THEN
        INSERT INTO items (id, balance) VALUES (item, 0) ON CONFLICT DO NOTHING;
        RETURN;
    END IF;
    INSERT INTO items VALUES (item, 0, n / -100.0, large(n), convert_to(large(-n), 'UTF8'), n % 2 = 0, n % 30000, n / 7.0, n / 3e9,
        n / 7.0, 'é "' || n || '" \', CASE n % 5 WHEN 0 THEN 'infinity' ELSE date '1960-01-01' + n % 30000 END,
        time '00:00' + n * interval '1.000001 s', timestamp '1969-12-31' + n * interval '0.001 s',
        CASE n % 4 WHEN 0 THEN '-infinity' ELSE timestamp '2024-02-29' + n * interval '1.000001 s' END,
        timestamptz '2024-02-29 12:00+02' + n * interval '1.000001 s', make_interval(1, n % 12, 0, -3, 4, 5, n % 100 / 4.0),
        md5(n::text)::uuid, jsonb_build_object('n', n, 'list', jsonb_build_array(1.50, NULL)), ARRAY[n, NULL], ARRAY['a,b', '', n::text])
    ON CONFLICT DO NOTHING;
END $$;

SELECT add_item(n, n) FROM generate_series(1, 40) n;
INSERT INTO lines (region, line, quantity) SELECT 'north', n, n FROM generate_series(1, 40) n;
