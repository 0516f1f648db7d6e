-- Converts dbgen's rows, in the folder text, to Parquet with DuckDB's default settings. The rows keep their order.

CREATE TABLE region (r_regionkey BIGINT, r_name TEXT, r_comment TEXT);
COPY region FROM 'text/region' (DELIMITER '|', AUTO_DETECT false);
COPY region TO 'region.parquet';

CREATE TABLE nation (n_nationkey BIGINT, n_name TEXT, n_regionkey BIGINT, n_comment TEXT);
COPY nation FROM 'text/nation' (DELIMITER '|', AUTO_DETECT false);
COPY nation TO 'nation.parquet';

CREATE TABLE supplier (s_suppkey BIGINT, s_name TEXT, s_address TEXT, s_nationkey BIGINT, s_phone TEXT, s_acctbal DECIMAL(15, 2), s_comment TEXT);
COPY supplier FROM 'text/supplier' (DELIMITER '|', AUTO_DETECT false);
COPY supplier TO 'supplier.parquet';

CREATE TABLE customer (c_custkey BIGINT, c_name TEXT, c_address TEXT, c_nationkey BIGINT, c_phone TEXT, c_acctbal DECIMAL(15, 2),
  c_mktsegment TEXT, c_comment TEXT);
COPY customer FROM 'text/customer' (DELIMITER '|', AUTO_DETECT false);
COPY customer TO 'customer.parquet';

CREATE TABLE part (p_partkey BIGINT, p_name TEXT, p_mfgr TEXT, p_brand TEXT, p_type TEXT, p_size INTEGER, p_container TEXT,
  p_retailprice DECIMAL(15, 2), p_comment TEXT);
COPY part FROM 'text/part' (DELIMITER '|', AUTO_DETECT false);
COPY part TO 'part.parquet';

CREATE TABLE partsupp (ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INTEGER, ps_supplycost DECIMAL(15, 2), ps_comment TEXT);
COPY partsupp FROM 'text/partsupp' (DELIMITER '|', AUTO_DETECT false);
COPY partsupp TO 'partsupp.parquet';

CREATE TABLE orders (o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus TEXT, o_totalprice DECIMAL(15, 2), o_orderdate DATE,
  o_orderpriority TEXT, o_clerk TEXT, o_shippriority INTEGER, o_comment TEXT);
COPY orders FROM 'text/orders' (DELIMITER '|', AUTO_DETECT false);
COPY orders TO 'orders.parquet';

CREATE TABLE lineitem (l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INTEGER, l_quantity DECIMAL(15, 2),
  l_extendedprice DECIMAL(15, 2), l_discount DECIMAL(15, 2), l_tax DECIMAL(15, 2), l_returnflag TEXT, l_linestatus TEXT,
  l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct TEXT, l_shipmode TEXT, l_comment TEXT);
COPY lineitem FROM 'text/lineitem' (DELIMITER '|', AUTO_DETECT false);
COPY lineitem TO 'lineitem.parquet';
