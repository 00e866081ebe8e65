-- A state file of format 1. Never change it: every later release must open it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE buckets (start INTEGER NOT NULL, camera TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, direction TEXT NOT NULL, class TEXT NOT NULL, count INTEGER NOT NULL, timed INTEGER NOT NULL, dwell REAL NOT NULL,
    PRIMARY KEY (start, camera, kind, name, direction, class)) WITHOUT ROWID;
INSERT INTO "buckets" VALUES(1800000000,'gate','line','door','in','person',1,0,0.0);
INSERT INTO "buckets" VALUES(1800000000,'gate','zone','queue','in','car',2,0,0.0);
INSERT INTO "buckets" VALUES(1800000000,'gate','zone','queue','out','car',1,1,4.5);
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, device TEXT NOT NULL,
    camera TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, direction TEXT NOT NULL, class TEXT NOT NULL, track_id INTEGER NOT NULL, dwell REAL, running REAL NOT NULL);
INSERT INTO "events" VALUES(1,1800000000.0,'pole7','gate','line','door','in','person',1,NULL,150.0);
INSERT INTO "events" VALUES(2,1800000000.0,'pole7','gate','zone','queue','in','car',2,NULL,150.0);
INSERT INTO "events" VALUES(3,1800000000.0,'pole7','gate','zone','queue','out','car',2,4.5,150.0);
INSERT INTO "events" VALUES(4,1800000000.0,'pole7','gate','zone','queue','in','car',3,NULL,150.0);
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('batch','first');
INSERT INTO "meta" VALUES('identity','c114c94ffbb14a31ac29a83c133bc41e');
INSERT INTO "meta" VALUES('retained','["edge-mot/pole7/availability"]');
INSERT INTO "meta" VALUES('running',150.0);
INSERT INTO "meta" VALUES('sent',2);
INSERT INTO "meta" VALUES('written',1800000000);
CREATE TABLE totals (camera TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, direction TEXT NOT NULL, class TEXT NOT NULL, count INTEGER NOT NULL, timed INTEGER NOT NULL, dwell REAL NOT NULL, PRIMARY KEY (camera, kind, name, direction, class)) WITHOUT ROWID;
INSERT INTO "totals" VALUES('gate','line','door','in','person',1,0,0.0);
INSERT INTO "totals" VALUES('gate','zone','queue','in','car',2,0,0.0);
INSERT INTO "totals" VALUES('gate','zone','queue','out','car',1,1,4.5);
CREATE TABLE track_ids (camera TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "track_ids" VALUES('gate',1004);
CREATE TABLE tracked (start INTEGER, camera TEXT, kind TEXT, name TEXT, seconds REAL NOT NULL,
    PRIMARY KEY (start, camera, kind, name)) WITHOUT ROWID;
INSERT INTO "tracked" VALUES(1800000000,'gate','line','door',150.0);
INSERT INTO "tracked" VALUES(1800000000,'gate','zone','queue',150.0);
CREATE TABLE visits (camera TEXT NOT NULL, zone TEXT NOT NULL, class TEXT NOT NULL,
    track_id INTEGER NOT NULL);
INSERT INTO "visits" VALUES('gate','queue','car',3);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',4);
COMMIT;
