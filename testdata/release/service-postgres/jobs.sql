SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.seedd_dropins (
    name text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.seedd_events (
    job text NOT NULL,
    number integer NOT NULL,
    event text NOT NULL
);
CREATE TABLE public.seedd_expiries (
    stack text NOT NULL,
    due bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.seedd_jobs (
    seq bigint NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    stack text NOT NULL,
    state text NOT NULL,
    origin text NOT NULL,
    request_id text NOT NULL,
    repeat_key text,
    fingerprint text,
    created bigint NOT NULL,
    started bigint DEFAULT 0 NOT NULL,
    finished bigint DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    cancelling boolean DEFAULT false NOT NULL,
    ticket bigint,
    lease bigint DEFAULT 0 NOT NULL,
    report text
);
ALTER TABLE public.seedd_jobs ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.seedd_jobs_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.seedd_payloads (
    job text NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.seedd_schema (
    version integer NOT NULL
);
INSERT INTO public.seedd_dropins VALUES ('lost', '{"status":{"id":"01a2c278-4967-7937-a076-f2b938c71b72","kind":"up","stack":"lost","state":"failed","origin":"watch:lost","created":"2026-12-29T15:43:12.743Z","started":"2026-12-29T15:43:12.845Z","finished":"2026-12-29T15:43:12.991Z","attempts":1,"report":{"stack":"lost","vms":[],"error":{"code":"invalid_input","message":"lost.yaml:1:29: error: template \"missing\" does not exist\n  fix: the token sees these templates: debian-12, debian-12-local","findings":[{"file":"lost.yaml","line":1,"column":29,"severity":"error","message":"template \"missing\" does not exist","hint":"the token sees these templates: debian-12, debian-12-local"}]}},"source":"lost.yaml","digest":"e762d13bce8b484523858b051f716753fe3f39af98644c0ad67ff9236d66584f"},"shown_in":"BMW7X6G4MZOJ3NZB36Z6NXQ3DV\n"}');
INSERT INTO public.seedd_dropins VALUES ('bare', '{"status":{"id":"01a2c278-4967-7d7e-bd1a-e876e058dcc2","kind":"push","stack":"bare","state":"succeeded","origin":"watch:bare","created":"2026-12-29T15:43:12.744Z","started":"2026-12-29T15:43:12.846Z","finished":"2026-12-29T15:43:13.813Z","attempts":1,"report":{"stack":"bare","vms":[],"files":[{"name":"bare","volid":"cephfs:iso/seedd-push_bare_bare_a1cc915ed2d51477.iso","sha256":"a1cc915ed2d51477668c1381a5ebaef58be32df49fbfc7cd9c5533c60bfdada1","verified":"hash","nodes":["pve1","pve2","pve3"],"result":"created"}]},"source":"bare/user-data","digest":"9f10ec79a59e842b7953cedb1e9a6ab5c6f5f251d35e4f8a9df6b4128f1d7842"},"shown_in":"BMW7X6G4MZOJ3NZB36Z6NXQ3DV\n"}');
INSERT INTO public.seedd_dropins VALUES ('blog', '{"status":{"id":"01a2c278-4969-7121-9b1f-62f94ee7e8aa","kind":"up","stack":"blog","state":"succeeded","origin":"watch:blog","created":"2026-12-29T15:43:12.745Z","started":"2026-12-29T15:43:12.845Z","finished":"2026-12-29T15:43:13.839Z","attempts":1,"report":{"stack":"blog","vms":[{"name":"web","vmid":484989,"node":"pve1","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso","sha256":"37d4f9e0747269fb6d1be87b87797e02a8d0686beb21333af6726226c8d6f35a","verified":"hash"}}]},"source":"blog.yaml","digest":"f008420890334741e06107811d32580ecbc9ab390262361d44f449a98046fc76"},"shown_in":"BMW7X6G4MZOJ3NZB36Z6NXQ3DV\n"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 1, '{"time":"2026-12-29T15:43:13.036521848Z","kind":"queued","vm":"web","vmid":484989,"node":"pve1"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 2, '{"time":"2026-12-29T15:43:13.036541015Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4967-7d7e-bd1a-e876e058dcc2', 1, '{"time":"2026-12-29T15:43:13.034633057Z","kind":"queued","vm":"bare"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4967-7d7e-bd1a-e876e058dcc2', 2, '{"time":"2026-12-29T15:43:13.034644037Z","kind":"stage","vm":"bare","node":"pve1","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 3, '{"time":"2026-12-29T15:43:13.330744274Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 4, '{"time":"2026-12-29T15:43:13.3638545Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4967-7d7e-bd1a-e876e058dcc2', 3, '{"time":"2026-12-29T15:43:13.366311848Z","kind":"stage","vm":"bare","node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 5, '{"time":"2026-12-29T15:43:13.446150807Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4967-7d7e-bd1a-e876e058dcc2', 4, '{"time":"2026-12-29T15:43:13.5788097Z","kind":"stage","vm":"bare","node":"pve3","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4967-7d7e-bd1a-e876e058dcc2', 5, '{"time":"2026-12-29T15:43:13.80160992Z","kind":"done","vm":"bare","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-4969-7121-9b1f-62f94ee7e8aa', 6, '{"time":"2026-12-29T15:43:13.822166316Z","kind":"done","vm":"web","vmid":484989,"node":"pve1","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 1, '{"time":"2026-12-29T15:43:14.666440472Z","kind":"queued","vm":"a","vmid":215498,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 2, '{"time":"2026-12-29T15:43:14.666486017Z","kind":"queued","vm":"b","vmid":306267,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 3, '{"time":"2026-12-29T15:43:14.66655152Z","kind":"stage","vm":"a","vmid":215498,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 4, '{"time":"2026-12-29T15:43:14.66652487Z","kind":"stage","vm":"b","vmid":306267,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 5, '{"time":"2026-12-29T15:43:14.667929854Z","kind":"waiting","vm":"b","vmid":306267,"node":"pve1","stage":"clone","detail":"storage ceph"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 6, '{"time":"2026-12-29T15:43:14.838765444Z","kind":"waiting","vm":"b","vmid":306267,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 7, '{"time":"2026-12-29T15:43:14.990003465Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 8, '{"time":"2026-12-29T15:43:15.033082423Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 9, '{"time":"2026-12-29T15:43:15.095114773Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 10, '{"time":"2026-12-29T15:43:15.153188148Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 11, '{"time":"2026-12-29T15:43:15.224042609Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 12, '{"time":"2026-12-29T15:43:15.461059988Z","kind":"done","vm":"a","vmid":215498,"node":"pve2","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-509f-725b-8661-444c97a391c2', 13, '{"time":"2026-12-29T15:43:15.61157843Z","kind":"done","vm":"b","vmid":306267,"node":"pve3","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-59d3-7557-87fc-9eb021244871', 1, '{"time":"2026-12-29T15:43:17.040786204Z","kind":"queued","vm":"b","vmid":306267,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-59d3-7557-87fc-9eb021244871', 2, '{"time":"2026-12-29T15:43:17.060962487Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-59d3-7557-87fc-9eb021244871', 3, '{"time":"2026-12-29T15:43:17.37554975Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-59d3-7557-87fc-9eb021244871', 4, '{"time":"2026-12-29T15:43:17.539192491Z","kind":"done","vm":"b","vmid":306267,"node":"pve3","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-59d3-7557-87fc-9eb021244871', 5, '{"time":"2026-12-29T15:43:17.539316233Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 1, '{"time":"2026-12-29T15:43:18.374143745Z","kind":"queued","vm":"a","vmid":215498,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 2, '{"time":"2026-12-29T15:43:18.383640593Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 3, '{"time":"2026-12-29T15:43:18.685485402Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 4, '{"time":"2026-12-29T15:43:18.82811936Z","kind":"done","vm":"a","vmid":215498,"node":"pve2","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 5, '{"time":"2026-12-29T15:43:18.828138215Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 1, '{"time":"2026-12-29T15:43:19.103939228Z","kind":"queued","vm":"stuck","vmid":441579,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 2, '{"time":"2026-12-29T15:43:19.103963454Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 3, '{"time":"2026-12-29T15:43:19.423758672Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 4, '{"time":"2026-12-29T15:43:19.455784305Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 5, '{"time":"2026-12-29T15:43:19.527416133Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 6, '{"time":"2026-12-29T15:43:19.91566436Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"wait"}');
INSERT INTO public.seedd_events VALUES ('01a2c278-61e1-7e51-8816-335527509841', 7, '{"time":"2026-12-29T15:43:19.921662898Z","kind":"waiting","vm":"stuck","vmid":441579,"node":"pve2","stage":"wait","detail":"the guest agent"}');
INSERT INTO public.seedd_expiries VALUES ('blog', 1798562593822, 0);
INSERT INTO public.seedd_expiries VALUES ('gone', 1798559056904, 4);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (3, '01a2c278-4967-7937-a076-f2b938c71b72', 'up', 'lost', 'failed', 'watch:lost', '', '1285ea79cdebdc8741025a5d52967ec766df3b506a778ae3691032c89f7f271c', 'e9702fa29f61229cac18d82aaeb3152c22abe2e166332a6fb57ddaf5204fc86f', 1798558992743, 1798558992845, 1798558992991, 1, false, NULL, 1798559022846, '{"stack":"lost","vms":[],"error":{"code":"invalid_input","message":"lost.yaml:1:29: error: template \"missing\" does not exist\n  fix: the token sees these templates: debian-12, debian-12-local","findings":[{"file":"lost.yaml","line":1,"column":29,"severity":"error","message":"template \"missing\" does not exist","hint":"the token sees these templates: debian-12, debian-12-local"}]}}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (4, '01a2c278-509f-725b-8661-444c97a391c2', 'up', 'gone', 'succeeded', 'token:admin', '01a2c278-509e-7918-859b-a102023554d0', NULL, NULL, 1798558994591, 1798558994624, 1798558995633, 1, false, NULL, 1798559024948, '{"stack":"gone","vms":[{"name":"a","vmid":215498,"node":"pve2","result":"created","seed":{"volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso","sha256":"b8be50a061cde6cb4310cd1be9d0cc88f0fcca948b8b479e95fa5c487349a355","verified":"hash"}},{"name":"b","vmid":306267,"node":"pve3","result":"created","seed":{"volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso","sha256":"0ef155c7518a90df52613f98e053a55039bab25bbd8690330fd719e3abe64f9c","verified":"hash"}}]}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (2, '01a2c278-4967-7d7e-bd1a-e876e058dcc2', 'push', 'bare', 'succeeded', 'watch:bare', '', 'b38da46e1e665fb928f8a62a5264ab411eac1063f361acd873cd47172384c741', '2c45ed8ec8be34422cbb17e0d1336ba1fca72e2d7547071eb225e3dcb82bb532', 1798558992744, 1798558992846, 1798558993813, 1, false, NULL, 1798559023039, '{"stack":"bare","vms":[],"files":[{"name":"bare","volid":"cephfs:iso/seedd-push_bare_bare_a1cc915ed2d51477.iso","sha256":"a1cc915ed2d51477668c1381a5ebaef58be32df49fbfc7cd9c5533c60bfdada1","verified":"hash","nodes":["pve1","pve2","pve3"],"result":"created"}]}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (1, '01a2c278-4969-7121-9b1f-62f94ee7e8aa', 'up', 'blog', 'succeeded', 'watch:blog', '', '19e819ca37e77aed866e32a4af5d2250925680210c0aa8ed2298034bd2c221c8', '3297785e85c58c95ecba51c60b77a7f245b7ae7f793ca565a9616065047a51a8', 1798558992745, 1798558992845, 1798558993839, 1, false, NULL, 1798559023039, '{"stack":"blog","vms":[{"name":"web","vmid":484989,"node":"pve1","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso","sha256":"37d4f9e0747269fb6d1be87b87797e02a8d0686beb21333af6726226c8d6f35a","verified":"hash"}}]}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (7, '01a2c278-61e1-7e51-8816-335527509841', 'up', 'shop', 'running', 'token:admin', '01a2c278-61e1-778c-8599-02f8ecc441bf', NULL, NULL, 1798558999009, 1798558999039, 0, 1, false, 7, 1798559031948, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (8, '01a2c278-6e58-7660-83f5-675ce4cd3f4e', 'down', 'shop', 'cancelled', 'token:admin', '01a2c278-6e58-74b4-9e22-e5d9e67dad4d', NULL, NULL, 1798559002200, 0, 1798559002280, 0, false, NULL, 0, '{"stack":"shop","vms":[],"error":{"code":"interrupted","message":"the job was cancelled before it began"}}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (9, '01a2c278-6ec3-743c-9fc7-57c1128a1bc9', 'up', 'shop', 'queued', 'token:admin', '01a2c278-6ec2-7a8f-be8b-d78032adefdb', '30cfb847cd7cf89f2c94b8d3c029c974c6a48d76bf428e144a9760766f1f74e5', 'd5e09c4782a1dfed968598e8fc2aba0d2d32d392c1cef544b0ea0c2d8259b337', 1798559002307, 0, 0, 0, false, NULL, 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (5, '01a2c278-59d3-7557-87fc-9eb021244871', 'expire', 'gone', 'succeeded', 'ttl', '', NULL, NULL, 1798558996947, 1798558996986, 1798558997699, 1, false, NULL, 1798559026989, '{"stack":"gone","vms":[{"name":"b","vmid":306267,"node":"pve3","result":"removed","seed":{"volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso"},"reason":"it expired at 2026-12-29T15:43:16Z"}],"files":[{"name":"b","volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso","nodes":["pve1"],"result":"removed"}]}');
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (6, '01a2c278-5f1d-7e1a-92e6-ed4913c77b1e', 'down', 'gone', 'succeeded', 'token:admin', '01a2c278-5f1d-7c47-a1ca-1c569255c5fb', NULL, NULL, 1798558998301, 1798558998335, 1798558998922, 1, false, NULL, 1798559028336, '{"stack":"gone","vms":[{"name":"a","vmid":215498,"node":"pve2","result":"removed","seed":{"volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso"}}],"files":[{"name":"a","volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso","nodes":["pve1"],"result":"removed"}]}');
INSERT INTO public.seedd_payloads VALUES ('01a2c278-61e1-7e51-8816-335527509841', '\x7b226d616e6966657374223a22646d317a4f694262653235686257553649484e3064574e724c4342305a573177624746305a546f675a475669615746754c5445794c43423359576c304f6942685a3256756443776764584e6c636c396b595852684f69416949794576596d6c754c334e6f584734696656303d227d');
INSERT INTO public.seedd_payloads VALUES ('01a2c278-6ec3-743c-9fc7-57c1128a1bc9', '\x7b226d616e6966657374223a22646d317a4f69426265323568625755364948646c596977676447567463477868644755364947526c596d6c68626930784d69776764584e6c636c396b595852684f69416949794576596d6c754c334e6f584734696656303d222c227072756e65223a747275652c22636f6e6669726d6564223a5b22737475636b225d7d');
INSERT INTO public.seedd_schema VALUES (1);
SELECT pg_catalog.setval('public.seedd_jobs_seq_seq', 9, true);
ALTER TABLE ONLY public.seedd_dropins
    ADD CONSTRAINT seedd_dropins_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.seedd_events
    ADD CONSTRAINT seedd_events_pkey PRIMARY KEY (job, number);
ALTER TABLE ONLY public.seedd_expiries
    ADD CONSTRAINT seedd_expiries_pkey PRIMARY KEY (stack);
ALTER TABLE ONLY public.seedd_jobs
    ADD CONSTRAINT seedd_jobs_id_key UNIQUE (id);
ALTER TABLE ONLY public.seedd_jobs
    ADD CONSTRAINT seedd_jobs_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.seedd_jobs
    ADD CONSTRAINT seedd_jobs_repeat_key_key UNIQUE (repeat_key);
ALTER TABLE ONLY public.seedd_jobs
    ADD CONSTRAINT seedd_jobs_ticket_key UNIQUE (ticket);
ALTER TABLE ONLY public.seedd_payloads
    ADD CONSTRAINT seedd_payloads_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.seedd_schema
    ADD CONSTRAINT seedd_schema_pkey PRIMARY KEY (version);
CREATE INDEX seedd_jobs_by_end ON public.seedd_jobs USING btree (finished);
CREATE INDEX seedd_jobs_by_stack ON public.seedd_jobs USING btree (stack, finished, seq);
ALTER TABLE ONLY public.seedd_events
    ADD CONSTRAINT seedd_events_job_fkey FOREIGN KEY (job) REFERENCES public.seedd_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.seedd_payloads
    ADD CONSTRAINT seedd_payloads_job_fkey FOREIGN KEY (job) REFERENCES public.seedd_jobs(id) ON DELETE CASCADE;
