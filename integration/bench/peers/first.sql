-- A first load: nothing to compare with.
INSERT INTO history
SELECT md5('main' || id)::uuid, 'main', :'day', '9999-12-31', :'now', '9999-12-31', s.* FROM stage s;
