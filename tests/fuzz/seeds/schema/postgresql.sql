\restrict abc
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
CREATE TABLE public.orders (
    id bigint NOT NULL,
    n integer NOT NULL,
    cust integer,
    code character varying(20) NOT NULL COLLATE pg_catalog."C",
    total numeric(10,2) DEFAULT '-1.5'::numeric,
    neg integer DEFAULT '-1'::integer,
    st character varying(9) DEFAULT 'it''s'::character varying,
    m public.mood DEFAULT 'a'::public.mood,
    tags text[] DEFAULT ARRAY['a'::text, 'b'::text],
    tags2 integer[] DEFAULT '{}'::integer[],
    u uuid DEFAULT gen_random_uuid(),
    at timestamp with time zone DEFAULT now(),
    at3 timestamp(3) without time zone DEFAULT (now() AT TIME ZONE 'utc'::text),
    d date DEFAULT '2026-03-05'::date,
    e timestamp without time zone DEFAULT 'infinity'::timestamp without time zone,
    ok boolean DEFAULT false,
    iv interval day to second(2),
    tm time with time zone,
    dp double precision DEFAULT 0.001,
    j jsonb DEFAULT '{}'::jsonb,
    g numeric GENERATED ALWAYS AS ((total * (2)::numeric)) STORED,
    "Mixed Case" "char",
    b bit(3),
    vb bit varying,
    mo money,
    CONSTRAINT orders_total_check CHECK ((total > ('-5'::integer)::numeric))
)
WITH (fillfactor='70', toast.autovacuum_enabled='false');
ALTER TABLE ONLY public.orders ALTER COLUMN code SET STATISTICS 10;
ALTER TABLE ONLY public.orders REPLICA IDENTITY FULL;
ALTER TABLE public.orders OWNER TO postgres;
COMMENT ON COLUMN public.orders.code IS 'a; PRIMARY KEY \';
ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE public.orders_n_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER TABLE public.orders_n_seq OWNER TO postgres;
ALTER SEQUENCE public.orders_n_seq OWNED BY public.orders.n;
ALTER TABLE ONLY public.orders ALTER COLUMN n SET DEFAULT nextval('public.orders_n_seq'::regclass);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_code_key UNIQUE (code);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id, n);
CREATE INDEX orders_j_idx ON public.orders USING gin (j) WITH (fastupdate=off);
CREATE UNIQUE INDEX orders_lower_idx ON public.orders USING btree (lower((code)::text)) WHERE ok;
CREATE TRIGGER tr BEFORE UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION public.f();
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_cust_fkey FOREIGN KEY (cust) REFERENCES public.cust(id) ON DELETE SET NULL;
ALTER TABLE public.orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON public.orders USING (ok);
GRANT SELECT ON TABLE public.orders TO PUBLIC;
\unrestrict abc
