CREATE TABLE events (id int, day int NOT NULL, note text DEFAULT 'n' CHECK (note <> ''), PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE late PARTITION OF events FOR VALUES FROM (10) TO (20);
CREATE INDEX ON events (note);
CREATE TABLE marks (event int, day int, FOREIGN KEY (event, day) REFERENCES events ON UPDATE CASCADE ON DELETE CASCADE);
CREATE TABLE animals (name text NOT NULL); CREATE TABLE dogs (bark int) INHERITS (animals);
INSERT INTO events SELECT n, n FROM generate_series(1, 19, 3) n; INSERT INTO marks VALUES (1, 1), (4, 4);
INSERT INTO animals VALUES ('cat'); INSERT INTO dogs VALUES ('rex', 1);
-- rows move between partitions
UPDATE events SET day = 15 WHERE id = 1; DELETE FROM events WHERE id = 4; UPDATE animals SET name = upper(name);
-- a partition is added, and columns come and go through the parent
CREATE TABLE rest PARTITION OF events DEFAULT; INSERT INTO events VALUES (50, 50);
ALTER TABLE events ADD extra int DEFAULT 3, DROP note; ALTER TABLE animals ADD legs int DEFAULT 4;
-- a partition is detached, and another is dropped
ALTER TABLE events DETACH PARTITION rest; ALTER TABLE events DETACH PARTITION early; DROP TABLE early;
-- the parents are dropped
DROP TABLE events, animals CASCADE;
