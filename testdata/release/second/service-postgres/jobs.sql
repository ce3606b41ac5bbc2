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
    report text,
    vms text DEFAULT ''::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    weight bigint DEFAULT 0 NOT NULL,
    doomed text,
    CONSTRAINT upgrade_this_replica CHECK (((ticket IS NULL) OR (state = 'running'::text)))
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
CREATE TABLE public.seedd_reservations (
    seq bigint NOT NULL,
    job text NOT NULL,
    stack text NOT NULL,
    made bigint NOT NULL,
    sums text NOT NULL
);
ALTER TABLE public.seedd_reservations ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.seedd_reservations_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.seedd_schema (
    version integer NOT NULL
);
CREATE TABLE public.seedd_troubles (
    id integer NOT NULL,
    written bigint NOT NULL,
    troubles text NOT NULL
);
INSERT INTO public.seedd_dropins VALUES ('lost', '{"status":{"id":"01a2c27f-4dda-7c63-8b61-6d6fd6506277","kind":"up","stack":"lost","state":"failed","origin":"watch:lost","created":"2026-12-29T15:50:52.634Z","started":"2026-12-29T15:50:52.663Z","finished":"2026-12-29T15:50:52.712Z","attempts":1,"report":{"stack":"lost","vms":[],"error":{"code":"invalid_input","message":"lost.yaml:1:29: error: template \"missing\" does not exist, for web\n  fix: the token sees these templates: debian-12, debian-12-local","findings":[{"file":"lost.yaml","line":1,"column":29,"severity":"error","message":"template \"missing\" does not exist, for web","hint":"the token sees these templates: debian-12, debian-12-local"}]}},"source":"lost.yaml","digest":"e762d13bce8b484523858b051f716753fe3f39af98644c0ad67ff9236d66584f"},"shown_in":"3PFMPD6JOWT6EL4EYJ7I62A3F3\n"}');
INSERT INTO public.seedd_dropins VALUES ('bare', '{"status":{"id":"01a2c27f-4d96-7e04-9aec-55c8cadb9a5c","kind":"push","stack":"bare","state":"succeeded","origin":"watch:bare","created":"2026-12-29T15:50:52.566Z","started":"2026-12-29T15:50:52.575Z","finished":"2026-12-29T15:50:53.337Z","attempts":1,"report":{"stack":"bare","vms":[],"files":[{"name":"bare","volid":"cephfs:iso/seedd-push_bare_bare_a1cc915ed2d51477.iso","sha256":"a1cc915ed2d51477668c1381a5ebaef58be32df49fbfc7cd9c5533c60bfdada1","verified":"hash","nodes":["pve1","pve2","pve3"],"result":"created"}]},"source":"bare/user-data","digest":"9f10ec79a59e842b7953cedb1e9a6ab5c6f5f251d35e4f8a9df6b4128f1d7842"},"shown_in":"3PFMPD6JOWT6EL4EYJ7I62A3F3\n"}');
INSERT INTO public.seedd_dropins VALUES ('blog', '{"status":{"id":"01a2c27f-60ce-7c5c-aa19-70f0593f5f35","kind":"up","stack":"blog","state":"succeeded","origin":"watch:blog","created":"2026-12-29T15:50:57.486Z","started":"2026-12-29T15:50:57.505Z","finished":"2026-12-29T15:50:58.324Z","attempts":1,"report":{"stack":"blog","vms":[{"name":"web","vmid":484989,"node":"pve1","result":"unchanged","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso"}},{"name":"brief","vmid":862105,"node":"pve3","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_brief_8358bcb895d9bc3f.iso","sha256":"8358bcb895d9bc3fd71cd29cabe41fdd789764f9de0e7db19d324aa4d49fc821","verified":"hash"}}]},"source":"blog.yaml","digest":"aab528b5afdf31bea6fe0cb33fdca2af154d220fa62e66dec0f3ea160820eab9"},"shown_in":"3PFMPD6JOWT6EL4EYJ7I62A3F3\n"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 1, '{"time":"2026-12-29T15:50:52.635060341Z","kind":"queued","vm":"bare"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 2, '{"time":"2026-12-29T15:50:52.635065551Z","kind":"stage","vm":"bare","node":"pve1","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4dda-73e4-b518-950810b5d239', 1, '{"time":"2026-12-29T15:50:52.729758563Z","kind":"queued","vm":"web","vmid":484989,"node":"pve1"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4dda-73e4-b518-950810b5d239', 2, '{"time":"2026-12-29T15:50:52.729789651Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 3, '{"time":"2026-12-29T15:50:52.944375648Z","kind":"stage","vm":"bare","node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4dda-73e4-b518-950810b5d239', 3, '{"time":"2026-12-29T15:50:53.047070915Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4dda-73e4-b518-950810b5d239', 4, '{"time":"2026-12-29T15:50:53.110825494Z","kind":"stage","vm":"web","vmid":484989,"node":"pve1","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 4, '{"time":"2026-12-29T15:50:53.142439584Z","kind":"stage","vm":"bare","node":"pve3","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 5, '{"time":"2026-12-29T15:50:53.320933334Z","kind":"done","vm":"bare","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-4dda-73e4-b518-950810b5d239', 5, '{"time":"2026-12-29T15:50:53.427213623Z","kind":"done","vm":"web","vmid":484989,"node":"pve1","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 1, '{"time":"2026-12-29T15:50:53.810000359Z","kind":"queued","vm":"a","vmid":215498,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 2, '{"time":"2026-12-29T15:50:53.810021378Z","kind":"queued","vm":"b","vmid":306267,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 3, '{"time":"2026-12-29T15:50:53.813954123Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 4, '{"time":"2026-12-29T15:50:53.81391016Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 5, '{"time":"2026-12-29T15:50:53.814225321Z","kind":"waiting","vm":"b","vmid":306267,"node":"pve3","stage":"clone","detail":"storage ceph"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 6, '{"time":"2026-12-29T15:50:53.992590259Z","kind":"waiting","vm":"b","vmid":306267,"node":"pve3","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 7, '{"time":"2026-12-29T15:50:54.100427148Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 8, '{"time":"2026-12-29T15:50:54.14132176Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 9, '{"time":"2026-12-29T15:50:54.141361164Z","kind":"waiting","vm":"a","vmid":215498,"node":"pve2","stage":"configure","detail":"storage ceph"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 10, '{"time":"2026-12-29T15:50:54.174255666Z","kind":"waiting","vm":"a","vmid":215498,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 11, '{"time":"2026-12-29T15:50:54.246566528Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 12, '{"time":"2026-12-29T15:50:54.359639225Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 13, '{"time":"2026-12-29T15:50:54.435586636Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 14, '{"time":"2026-12-29T15:50:54.564856995Z","kind":"done","vm":"a","vmid":215498,"node":"pve2","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 15, '{"time":"2026-12-29T15:50:54.754538823Z","kind":"done","vm":"b","vmid":306267,"node":"pve3","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5b1a-7424-9384-5001316a6545', 1, '{"time":"2026-12-29T15:50:56.069487185Z","kind":"queued","vm":"b","vmid":306267,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5b1a-7424-9384-5001316a6545', 2, '{"time":"2026-12-29T15:50:56.084436457Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5b1a-7424-9384-5001316a6545', 3, '{"time":"2026-12-29T15:50:56.39910901Z","kind":"stage","vm":"b","vmid":306267,"node":"pve3","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5b1a-7424-9384-5001316a6545', 4, '{"time":"2026-12-29T15:50:56.588820414Z","kind":"done","vm":"b","vmid":306267,"node":"pve3","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-5b1a-7424-9384-5001316a6545', 5, '{"time":"2026-12-29T15:50:56.588853777Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 1, '{"time":"2026-12-29T15:50:57.553228086Z","kind":"queued","vm":"web","vmid":484989,"node":"pve1"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 2, '{"time":"2026-12-29T15:50:57.553270515Z","kind":"queued","vm":"brief","vmid":862105,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 3, '{"time":"2026-12-29T15:50:57.553344454Z","kind":"done","vm":"web","vmid":484989,"node":"pve1","result":"unchanged"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 4, '{"time":"2026-12-29T15:50:57.553309659Z","kind":"stage","vm":"brief","vmid":862105,"node":"pve3","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 5, '{"time":"2026-12-29T15:50:57.883193845Z","kind":"stage","vm":"brief","vmid":862105,"node":"pve3","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 6, '{"time":"2026-12-29T15:50:57.967588436Z","kind":"stage","vm":"brief","vmid":862105,"node":"pve3","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 7, '{"time":"2026-12-29T15:50:58.316586854Z","kind":"done","vm":"brief","vmid":862105,"node":"pve3","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-66c9-7835-ac21-38d979a575f5', 1, '{"time":"2026-12-29T15:50:59.074377923Z","kind":"queued","vm":"brief","vmid":862105,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-66c9-7835-ac21-38d979a575f5', 2, '{"time":"2026-12-29T15:50:59.090550058Z","kind":"stage","vm":"brief","vmid":862105,"node":"pve3","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-66c9-7835-ac21-38d979a575f5', 3, '{"time":"2026-12-29T15:50:59.401784594Z","kind":"stage","vm":"brief","vmid":862105,"node":"pve3","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-66c9-7835-ac21-38d979a575f5', 4, '{"time":"2026-12-29T15:50:59.57846879Z","kind":"done","vm":"brief","vmid":862105,"node":"pve3","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-66c9-7835-ac21-38d979a575f5', 5, '{"time":"2026-12-29T15:50:59.578498846Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 1, '{"time":"2026-12-29T15:51:00.104232056Z","kind":"queued","vm":"more","vmid":588472,"node":"pve3"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 2, '{"time":"2026-12-29T15:51:00.104235663Z","kind":"queued","vm":"web","vmid":484989,"node":"pve1"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 3, '{"time":"2026-12-29T15:51:00.104241984Z","kind":"done","vm":"web","vmid":484989,"node":"pve1","result":"extra"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 4, '{"time":"2026-12-29T15:51:00.104274996Z","kind":"stage","vm":"more","vmid":588472,"node":"pve3","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 5, '{"time":"2026-12-29T15:51:00.421013933Z","kind":"stage","vm":"more","vmid":588472,"node":"pve3","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 6, '{"time":"2026-12-29T15:51:00.480101521Z","kind":"stage","vm":"more","vmid":588472,"node":"pve3","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-6adc-7779-a8e4-669c532164ab', 7, '{"time":"2026-12-29T15:51:00.810965655Z","kind":"done","vm":"more","vmid":588472,"node":"pve3","stage":"start","result":"created"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 6, '{"time":"2026-12-29T15:51:03.054811893Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"wait"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 7, '{"time":"2026-12-29T15:51:03.054843583Z","kind":"waiting","vm":"stuck","vmid":364891,"node":"pve2","stage":"wait","detail":"the guest agent"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-8254-7e0d-8380-380f44664057', 1, '{"time":"2026-12-29T15:51:06.118367645Z","kind":"queued","vm":"a","vmid":215498,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-8254-7e0d-8380-380f44664057', 2, '{"time":"2026-12-29T15:51:06.128659083Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-8254-7e0d-8380-380f44664057', 3, '{"time":"2026-12-29T15:51:06.298430156Z","kind":"done","vm":"a","vmid":215498,"node":"pve2","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-8254-7e0d-8380-380f44664057', 4, '{"time":"2026-12-29T15:51:06.301385227Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 1, '{"time":"2026-12-29T15:51:06.467120543Z","kind":"queued","vm":"stuck","vmid":441579,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 2, '{"time":"2026-12-29T15:51:06.467146111Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 3, '{"time":"2026-12-29T15:51:06.824690123Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 4, '{"time":"2026-12-29T15:51:06.882101327Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7225-76ba-860d-9cd449739b17', 1, '{"time":"2026-12-29T15:51:01.972610182Z","kind":"queued","vm":"a","vmid":215498,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7225-76ba-860d-9cd449739b17', 2, '{"time":"2026-12-29T15:51:01.986492212Z","kind":"stage","vm":"a","vmid":215498,"node":"pve2","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7225-76ba-860d-9cd449739b17', 3, '{"time":"2026-12-29T15:51:02.262872211Z","kind":"done","vm":"a","vmid":215498,"node":"pve2","stage":"stop","result":"stopped"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 5, '{"time":"2026-12-29T15:51:07.200441436Z","kind":"stage","vm":"stuck","vmid":441579,"node":"pve2","stage":"wait"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', 6, '{"time":"2026-12-29T15:51:07.200466343Z","kind":"waiting","vm":"stuck","vmid":441579,"node":"pve2","stage":"wait","detail":"the guest agent"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 1, '{"time":"2026-12-29T15:51:02.346056212Z","kind":"queued","vm":"stuck","vmid":364891,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 2, '{"time":"2026-12-29T15:51:02.346091218Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"clone"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 3, '{"time":"2026-12-29T15:51:02.659451149Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"seed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 4, '{"time":"2026-12-29T15:51:02.663489201Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"configure"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 5, '{"time":"2026-12-29T15:51:02.722890356Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"start"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7395-7040-a350-1891e3989b0f', 8, '{"time":"2026-12-29T15:51:05.337642322Z","kind":"done","vm":"stuck","vmid":364891,"node":"pve2","stage":"wait","detail":"interrupted at the wait stage, with no task left running","result":"failed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 1, '{"time":"2026-12-29T15:51:05.403565667Z","kind":"queued","vm":"stuck","vmid":364891,"node":"pve2"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 2, '{"time":"2026-12-29T15:51:05.417134099Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"stop"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 3, '{"time":"2026-12-29T15:51:05.766902461Z","kind":"stage","vm":"stuck","vmid":364891,"node":"pve2","stage":"destroy"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 4, '{"time":"2026-12-29T15:51:05.942951697Z","kind":"done","vm":"stuck","vmid":364891,"node":"pve2","stage":"destroy","result":"removed"}');
INSERT INTO public.seedd_events VALUES ('01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 5, '{"time":"2026-12-29T15:51:05.942978618Z","kind":"stage","stage":"clean-up"}');
INSERT INTO public.seedd_expiries VALUES ('gone', 1798559515982, 2651569359909222359);
INSERT INTO public.seedd_expiries VALUES ('blog', 1798559518981, 679806096334490401);
INSERT INTO public.seedd_expiries VALUES ('ci-1', 1798563065337, 367349773268264826);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (3, '01a2c27f-4dda-7c63-8b61-6d6fd6506277', 'up', 'lost', 'failed', 'watch:lost', '', '1285ea79cdebdc8741025a5d52967ec766df3b506a778ae3691032c89f7f271c', 'e9702fa29f61229cac18d82aaeb3152c22abe2e166332a6fb57ddaf5204fc86f', 1798559452634, 1798559452663, 1798559452712, 1, false, NULL, 1798559482667, '{"stack":"lost","vms":[],"error":{"code":"invalid_input","message":"lost.yaml:1:29: error: template \"missing\" does not exist, for web\n  fix: the token sees these templates: debian-12, debian-12-local","findings":[{"file":"lost.yaml","line":1,"column":29,"severity":"error","message":"template \"missing\" does not exist, for web","hint":"the token sees these templates: debian-12, debian-12-local"}]}}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (6, '01a2c27f-60ce-7c5c-aa19-70f0593f5f35', 'up', 'blog', 'succeeded', 'watch:blog', '', '9c6db379bf110c09e65131211ee53ee67ca399245d09c795d8e60375e481cb7e', '20c1630d0fb8d7d33ae8473c5ea458543bdf5538e1fe42217e724448ef5331eb', 1798559457486, 1798559457505, 1798559458324, 1, false, NULL, 1798559487987, '{"stack":"blog","vms":[{"name":"web","vmid":484989,"node":"pve1","result":"unchanged","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso"}},{"name":"brief","vmid":862105,"node":"pve3","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_brief_8358bcb895d9bc3f.iso","sha256":"8358bcb895d9bc3fd71cd29cabe41fdd789764f9de0e7db19d324aa4d49fc821","verified":"hash"}}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (4, '01a2c27f-5237-75c6-a77e-7edbcf9d83ff', 'up', 'gone', 'succeeded', 'token:admin', '01a2c27f-5236-7d4b-8fa2-5c4d17bf23f5', NULL, NULL, 1798559453751, 1798559453761, 1798559454774, 1, false, NULL, 1798559483987, '{"stack":"gone","vms":[{"name":"a","vmid":215498,"node":"pve2","result":"created","seed":{"volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso","sha256":"b8be50a061cde6cb4310cd1be9d0cc88f0fcca948b8b479e95fa5c487349a355","verified":"hash"}},{"name":"b","vmid":306267,"node":"pve3","result":"created","seed":{"volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso","sha256":"0ef155c7518a90df52613f98e053a55039bab25bbd8690330fd719e3abe64f9c","verified":"hash"}}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (1, '01a2c27f-4d96-7e04-9aec-55c8cadb9a5c', 'push', 'bare', 'succeeded', 'watch:bare', '', 'b38da46e1e665fb928f8a62a5264ab411eac1063f361acd873cd47172384c741', '2c45ed8ec8be34422cbb17e0d1336ba1fca72e2d7547071eb225e3dcb82bb532', 1798559452566, 1798559452575, 1798559453337, 1, false, NULL, 1798559483010, '{"stack":"bare","vms":[],"files":[{"name":"bare","volid":"cephfs:iso/seedd-push_bare_bare_a1cc915ed2d51477.iso","sha256":"a1cc915ed2d51477668c1381a5ebaef58be32df49fbfc7cd9c5533c60bfdada1","verified":"hash","nodes":["pve1","pve2","pve3"],"result":"created"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (2, '01a2c27f-4dda-73e4-b518-950810b5d239', 'up', 'blog', 'succeeded', 'watch:blog', '', '19e819ca37e77aed866e32a4af5d2250925680210c0aa8ed2298034bd2c221c8', '3297785e85c58c95ecba51c60b77a7f245b7ae7f793ca565a9616065047a51a8', 1798559452634, 1798559452663, 1798559453447, 1, false, NULL, 1798559483010, '{"stack":"blog","vms":[{"name":"web","vmid":484989,"node":"pve1","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso","sha256":"37d4f9e0747269fb6d1be87b87797e02a8d0686beb21333af6726226c8d6f35a","verified":"hash"}}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (7, '01a2c27f-66c9-7835-ac21-38d979a575f5', 'expire', 'blog', 'succeeded', 'ttl', '', NULL, NULL, 1798559459017, 1798559459028, 1798559459670, 1, false, NULL, 1798559489029, '{"stack":"blog","vms":[{"name":"brief","vmid":862105,"node":"pve3","result":"removed","seed":{"volid":"cephfs:iso/seedd_blog_brief_8358bcb895d9bc3f.iso"},"reason":"it expired at 2026-12-29T15:50:58Z"}],"files":[{"name":"brief","volid":"cephfs:iso/seedd_blog_brief_8358bcb895d9bc3f.iso","nodes":["pve1"],"result":"removed"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (11, '01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 'down', 'ci-1', 'succeeded', 'token:admin', '01a2c27f-7f68-709c-ae4b-9524d1c2c767', NULL, NULL, 1798559465320, 1798559465362, 1798559466037, 1, false, NULL, 1798559495983, '{"stack":"ci-1","vms":[{"name":"stuck","vmid":364891,"node":"pve2","result":"removed","seed":{"volid":"cephfs:iso/seedd_ci-1_stuck_775783295f5f99f3.iso"}}],"files":[{"name":"stuck","volid":"cephfs:iso/seedd_ci-1_stuck_775783295f5f99f3.iso","nodes":["pve1"],"result":"removed"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (9, '01a2c27f-7225-76ba-860d-9cd449739b17', 'stop', 'gone', 'succeeded', 'token:admin', '01a2c27f-7225-7472-a0df-0b4b6430f6c8', NULL, NULL, 1798559461925, 1798559461932, 1798559462264, 1, false, NULL, 1798559491984, '{"stack":"gone","vms":[{"name":"a","vmid":215498,"node":"pve2","result":"stopped","seed":{"volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso"},"changes":["shut down cleanly"]}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (5, '01a2c27f-5b1a-7424-9384-5001316a6545', 'expire', 'gone', 'succeeded', 'ttl', '', NULL, NULL, 1798559456026, 1798559456030, 1798559456722, 1, false, NULL, 1798559486031, '{"stack":"gone","vms":[{"name":"b","vmid":306267,"node":"pve3","result":"removed","seed":{"volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso"},"reason":"it expired at 2026-12-29T15:50:55Z"}],"files":[{"name":"b","volid":"cephfs:iso/seedd_gone_b_0ef155c7518a90df.iso","nodes":["pve1"],"result":"removed"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (8, '01a2c27f-6adc-7779-a8e4-669c532164ab', 'up', 'blog', 'succeeded', 'token:admin', '01a2c27f-6adc-70f1-bd33-735c4dd289e6', NULL, NULL, 1798559460060, 1798559460071, 1798559460827, 1, false, NULL, 1798559490072, '{"stack":"blog","vms":[{"name":"more","vmid":588472,"node":"pve3","result":"created","seed":{"volid":"cephfs:iso/seedd_blog_more_daf4e717e24af711.iso","sha256":"daf4e717e24af711a3d1dfea744db6f12cb8e76a6355dcf503dd606991c3bf40","verified":"hash"}},{"name":"web","vmid":484989,"node":"pve1","result":"extra","seed":{"volid":"cephfs:iso/seedd_blog_web_37d4f9e0747269fb.iso"},"reason":"it is not in the manifest: --prune would remove it"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (13, '01a2c27f-83ab-7044-8fc6-74267a6c2d76', 'up', 'shop', 'running', 'token:admin', '01a2c27f-83aa-794c-a831-de446bbe056e', NULL, NULL, 1798559466411, 1798559466422, 0, 1, false, 3359901471617505565, 1798559498984, NULL, 'stuck', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (10, '01a2c27f-7395-7040-a350-1891e3989b0f', 'up', 'ci-1', 'cancelled', 'token:ci', '01a2c27f-7394-7891-b11a-9fe098c810ca', NULL, NULL, 1798559462293, 1798559462299, 1798559465360, 1, false, NULL, 1798559494983, '{"stack":"ci-1","vms":[{"name":"stuck","vmid":364891,"node":"pve2","result":"failed","seed":{"volid":"cephfs:iso/seedd_ci-1_stuck_775783295f5f99f3.iso","sha256":"775783295f5f99f390bb99aed397996c7b5e6b82287b999cd9458c5158e151ec","verified":"hash"},"error":{"code":"interrupted","message":"interrupted at the wait stage, with no task left running","hint":"run the same command again: it goes on from where this one stopped"}}],"error":{"code":"interrupted","message":"superseded by the down job 01a2c27f-7f68-72b3-8c97-7d6110ef41fe"}}', '', 'superseded by the down job 01a2c27f-7f68-72b3-8c97-7d6110ef41fe', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (12, '01a2c27f-8254-7e0d-8380-380f44664057', 'down', 'gone', 'succeeded', 'token:admin', '01a2c27f-8254-7c78-be1c-6e989795940a', NULL, NULL, 1798559466068, 1798559466073, 1798559466388, 1, false, NULL, 1798559496074, '{"stack":"gone","vms":[{"name":"a","vmid":215498,"node":"pve2","result":"removed","seed":{"volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso"}}],"files":[{"name":"a","volid":"cephfs:iso/seedd_gone_a_b8be50a061cde6cb.iso","nodes":["pve1"],"result":"removed"}]}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (14, '01a2c27f-8f97-7ce0-b26a-da65c3deab30', 'restart', 'shop', 'cancelled', 'token:admin', '01a2c27f-8f97-7a70-bb6b-ccc0eb62fbe5', NULL, NULL, 1798559469463, 0, 1798559469533, 0, false, NULL, 0, '{"stack":"shop","vms":[],"error":{"code":"interrupted","message":"the job was cancelled before it began"}}', '', '', 0, NULL);
INSERT INTO public.seedd_jobs OVERRIDING SYSTEM VALUE VALUES (15, '01a2c27f-9015-70a2-b248-294f64f71e1b', 'up', 'shop', 'queued', 'token:admin', '01a2c27f-9014-78ba-919c-45496234ac1b', '30cfb847cd7cf89f2c94b8d3c029c974c6a48d76bf428e144a9760766f1f74e5', 'd5e09c4782a1dfed968598e8fc2aba0d2d32d392c1cef544b0ea0c2d8259b337', 1798559469589, 0, 0, 0, false, NULL, 0, NULL, 'web', '', 0, NULL);
INSERT INTO public.seedd_payloads VALUES ('01a2c27f-83ab-7044-8fc6-74267a6c2d76', '\x7b226d616e6966657374223a22646d317a4f694262653235686257553649484e3064574e724c4342305a573177624746305a546f675a475669615746754c5445794c43423359576c304f6942685a3256756443776764584e6c636c396b595852684f69416949794576596d6c754c334e6f584734696656303d227d');
INSERT INTO public.seedd_payloads VALUES ('01a2c27f-9015-70a2-b248-294f64f71e1b', '\x7b226d616e6966657374223a22646d317a4f69426265323568625755364948646c596977676447567463477868644755364947526c596d6c68626930784d69776764584e6c636c396b595852684f69416949794576596d6c754c334e6f584734696656303d222c227072756e65223a747275652c22636f6e6669726d6564223a5b22737475636b225d7d');
INSERT INTO public.seedd_reservations OVERRIDING SYSTEM VALUE VALUES (1, '01a2c27f-7395-7040-a350-1891e3989b0f', 'ci-1', 1798559462344, '{"max_cores":1,"max_disk":4294967296,"max_memory":1073741824,"max_vms":1}');
INSERT INTO public.seedd_schema VALUES (1);
INSERT INTO public.seedd_schema VALUES (2);
INSERT INTO public.seedd_schema VALUES (3);
INSERT INTO public.seedd_schema VALUES (4);
INSERT INTO public.seedd_schema VALUES (5);
INSERT INTO public.seedd_schema VALUES (6);
INSERT INTO public.seedd_schema VALUES (7);
INSERT INTO public.seedd_troubles VALUES (1, 1798559461700, '[{"kind":"drifted","source":"blog.yaml","stack":"blog","vms":[{"name":"more","vmid":588472,"node":"pve3","action":"extra","instance":"cf781798a004","seed":{"volid":"cephfs:iso/seedd_blog_more_daf4e717e24af711.iso"},"reason":"it is not in the manifest: --prune would remove it"}]},{"kind":"failed","source":"lost.yaml","stack":"lost","job":"01a2c27f-4dda-7c63-8b61-6d6fd6506277","error":{"code":"invalid_input","message":"lost.yaml:1:29: error: template \"missing\" does not exist, for web\n  fix: the token sees these templates: debian-12, debian-12-local","findings":[{"file":"lost.yaml","line":1,"column":29,"severity":"error","message":"template \"missing\" does not exist, for web","hint":"the token sees these templates: debian-12, debian-12-local"}]}},{"kind":"broken","source":"typo.yaml","error":{"code":"invalid_input","message":"typo.yaml:1:7: error: web has no template\n  fix: name the Proxmox template to clone, with the template key or --template; or an image, such as debian-13\ntypo.yaml:1:19: error: unknown key \"templat\"\n  fix: did you mean \"template\"?","findings":[{"file":"typo.yaml","line":1,"column":7,"severity":"error","message":"web has no template","hint":"name the Proxmox template to clone, with the template key or --template; or an image, such as debian-13"},{"file":"typo.yaml","line":1,"column":19,"severity":"error","message":"unknown key \"templat\"","hint":"did you mean \"template\"?"}]}}]');
SELECT pg_catalog.setval('public.seedd_jobs_seq_seq', 15, true);
SELECT pg_catalog.setval('public.seedd_reservations_seq_seq', 1, true);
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
ALTER TABLE ONLY public.seedd_reservations
    ADD CONSTRAINT seedd_reservations_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.seedd_schema
    ADD CONSTRAINT seedd_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.seedd_troubles
    ADD CONSTRAINT seedd_troubles_pkey PRIMARY KEY (id);
CREATE INDEX seedd_jobs_by_end ON public.seedd_jobs USING btree (finished);
CREATE INDEX seedd_jobs_by_stack ON public.seedd_jobs USING btree (stack, finished, seq);
CREATE INDEX seedd_jobs_heavy ON public.seedd_jobs USING btree (finished, seq) WHERE (weight > 0);
ALTER TABLE ONLY public.seedd_events
    ADD CONSTRAINT seedd_events_job_fkey FOREIGN KEY (job) REFERENCES public.seedd_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.seedd_payloads
    ADD CONSTRAINT seedd_payloads_job_fkey FOREIGN KEY (job) REFERENCES public.seedd_jobs(id) ON DELETE CASCADE;
