-- A log as the first release wrote it. Every later release must open it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE chain (
        id TEXT NOT NULL, head INTEGER NOT NULL, head_hash TEXT NOT NULL,
        pruned INTEGER NOT NULL, pruned_hash TEXT NOT NULL, indexed INTEGER NOT NULL,
        indexed_us INTEGER NOT NULL, latest_us INTEGER NOT NULL, disorder_us INTEGER NOT NULL,
        max_days REAL NOT NULL, max_mib REAL NOT NULL);
INSERT INTO "chain" VALUES('f6b6bf54a26b7efa',5,'1caf754a98daa6a0a3d444708d33266cf841046e40f86ef26d33771486ec0c0a',0,'0000000000000000000000000000000000000000000000000000000000000000',4,1798183198886421,1798183198883464,0,365.0,1024.0);
CREATE TABLE open_runs (
        execution_id TEXT PRIMARY KEY, daemon TEXT NOT NULL, sequence INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
        sequence INTEGER PRIMARY KEY, indexed INTEGER NOT NULL DEFAULT 0, run_by TEXT,
        time_us INTEGER NOT NULL, kind TEXT NOT NULL, principal TEXT NOT NULL, execution_id TEXT NOT NULL, session_id TEXT NOT NULL, message_id TEXT NOT NULL, request_id TEXT NOT NULL, tool TEXT NOT NULL, workspace TEXT NOT NULL, command TEXT NOT NULL, verdict TEXT NOT NULL, rule_id TEXT NOT NULL, policy_revision TEXT NOT NULL, details TEXT NOT NULL,
        hash TEXT NOT NULL);
INSERT INTO "records" VALUES(1,1,NULL,1798183198881737,'retention','','','','','','','','','','','','{"max_days":365,"max_mib":1024.0}','b502970b2e04833a73cc4b9386d96d3eb882708d65cb60a9840392f2ce336625');
INSERT INTO "records" VALUES(2,1,'5108b682169c271c',1798183198883037,'decision','dev','00000000000000aa','','','r1','bash','/project','echo é','allow','allow-rule','rev1','{"working_dir":"/project","request":{"type":"script","shell":"bash"},"actions":[{"kind":"run","subject":"true","verdict":"allow","layer":"user","rule_id":"allow-rule"}],"reason":"Because."}','4976d23e6f89f975984584ee0c653cc200276e80b20a4b0f6ff434af3b4b3694');
INSERT INTO "records" VALUES(3,1,'5108b682169c271c',1798183198883343,'start','dev','00000000000000aa','','','r1','bash','/project','echo é','','','rev1','{"pid":42,"shell":"bash","working_dir":"/project","timeout_ms":120000,"kill_method":"subreaper","sandbox":"none","shadow_id":""}','91e3a987509cf4edca6ea40d2bb16bdb785b7b354c3bcdcbd0ee51e759abe521');
INSERT INTO "records" VALUES(4,1,'',1798183198883464,'exit','dev','00000000000000aa','','','r1','bash','/project','echo é','','','rev1','{"exit_code":0,"signal":0,"timed_out":false,"cancelled":false,"limit":null,"duration_ms":7,"cpu_ms":3,"peak_memory_bytes":3,"killed_descendants":0,"surviving_descendants":0,"truncated":false}','de42a2c6a4c49a26686136345f895cc7578a4952cf35fb51911fa7ca93c1d519');
INSERT INTO "records" VALUES(5,0,'5108b682169c271c',1798183198888011,'decision','dev','00000000000000bb','','','','bash','/project','make','allow','allow-rule','rev1','{"working_dir":"/project","request":{"type":"script","shell":"bash"},"actions":[{"kind":"run","subject":"true","verdict":"allow","layer":"user","rule_id":"allow-rule"}],"reason":"Because."}','1caf754a98daa6a0a3d444708d33266cf841046e40f86ef26d33771486ec0c0a');
CREATE TABLE requests (sequence INTEGER PRIMARY KEY, key BLOB NOT NULL, execution_id TEXT NOT NULL);
INSERT INTO "requests" VALUES(2,X'44C5FA4D8F73AFEC1418BF685945A77A','00000000000000aa');
CREATE INDEX by_execution_id ON records (execution_id) WHERE indexed AND execution_id != '';
CREATE INDEX by_session_id ON records (session_id) WHERE indexed AND session_id != '';
CREATE INDEX by_principal ON records (principal) WHERE indexed AND principal != '';
CREATE INDEX by_verdict ON records (verdict) WHERE indexed AND verdict != '';
CREATE INDEX by_kind ON records (kind) WHERE indexed AND kind != '';
CREATE INDEX by_time_us ON records (time_us) WHERE indexed;
CREATE TRIGGER move_head AFTER INSERT ON records
        BEGIN UPDATE chain SET head = new.sequence, head_hash = new.hash; END;
CREATE INDEX by_key ON requests (key);
COMMIT;
