//! What is known of PostgreSQL's own functions. Any other could write.

/// Those that change nothing, wait for nothing and read no file, with the syntax that looks like a call.
const HARMLESS: &str = "
    all any array coalesce cube greatest grouping least nullif rollup row some num_nonnulls num_nulls
    array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every max min mode
    percentile_cont percentile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope stddev stddev_pop
    stddev_samp string_agg sum var_pop var_samp variance any_value
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
    abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees div exp floor gcd lcm ln log log10 mod pi pow power radians
    random round scale sign sin sqrt tan trunc width_bucket
    ascii bit_length btrim char_length character_length chr concat concat_ws convert_from convert_to decode encode format
    initcap left length lower lpad ltrim md5 octet_length overlay position quote_ident quote_literal quote_nullable
    regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
    regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim sha256 sha512 split_part starts_with
    string_to_array string_to_table strpos substr substring to_char to_hex to_number translate trim upper
    age clock_timestamp current_date current_time current_timestamp date date_bin date_part date_trunc extract isfinite
    justify_days justify_hours justify_interval localtime localtimestamp make_date make_interval make_time make_timestamp
    make_timestamptz now statement_timestamp timezone to_date to_timestamp transaction_timestamp
    array_append array_cat array_dims array_length array_lower array_ndims array_position array_positions array_prepend
    array_remove array_replace array_to_string array_upper cardinality generate_series generate_subscripts unnest
    daterange int4range int8range isempty numrange tsrange tstzrange
    array_to_json row_to_json to_json to_jsonb
    json_agg json_array_elements json_array_elements_text json_array_length json_build_array json_build_object json_each
    json_each_text json_extract_path json_extract_path_text json_object json_object_agg json_object_keys json_strip_nulls
    json_to_record json_to_recordset json_typeof
    jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object
    jsonb_each jsonb_each_text jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg
    jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first
    jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof
    phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd websearch_to_tsquery
    col_description current_catalog current_database current_role current_schema current_schemas current_user format_type
    gen_random_uuid obj_description pg_column_size pg_database_size pg_get_constraintdef pg_get_expr pg_get_indexdef
    pg_get_userbyid pg_get_viewdef pg_indexes_size pg_relation_size pg_size_pretty pg_table_is_visible pg_table_size
    pg_total_relation_size pg_typeof session_user to_regclass user version
";

/// Parts of the names of those that reach tables through a string: a query, a table's name, a file or a setting.
const READING_TABLES: &[&str] = &[
    "_to_xml",
    "connectby",
    "crosstab",
    "dblink",
    "get_raw_page",
    "lo_import",
    "pg_read_",
    "set_config",
    "ts_rewrite",
    "ts_stat",
    "xpath_table",
];

pub fn is_harmless(name: &str) -> bool {
    static NAMES: std::sync::LazyLock<foldhash::HashSet<&str>> =
        std::sync::LazyLock::new(|| HARMLESS.split_ascii_whitespace().collect());
    NAMES.contains(name)
}

pub fn reads_tables(name: &str) -> bool {
    READING_TABLES.iter().any(|part| name.contains(part))
}
