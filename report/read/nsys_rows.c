#include "report/read/nsys_rows.h"

#include "report/base/buffer.h"

#define MAX_VALUE_BYTES (32 << 20)
#define NEWEST_TABLE_VERSION 9

static void note_fault(struct nsys_rows *rows)
{
    if (!rows->fault)
        rows->fault = arena_string(&rows->arena, sqlite3_errmsg(rows->database));
}

bool nsys_rows_open(struct nsys_rows *rows, const char *path)
{
    /* A name that begins with "file:" would be taken for a URI. */
    const char *name = arena_format(&rows->arena, "%s%s", *path == '/' ? "" : "./", path);
    if (sqlite3_open_v2(name, &rows->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK) {
        /* The file is data: a view in it could compute without end. */
        sqlite3_db_config(rows->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_limit(rows->database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
        /* This lets SQLite read a file that is shorter than its header says. Nothing can be written. */
        sqlite3_exec(rows->database, "PRAGMA writable_schema = ON", NULL, NULL, NULL);
        if (sqlite3_exec(rows->database, "BEGIN; SELECT count(*) FROM sqlite_master", NULL, NULL, NULL) == SQLITE_OK) {
            sqlite3_prepare_v2(rows->database, "SELECT value FROM StringIds WHERE id = ?", -1, &rows->string_query,
                               NULL);
            return true;
        }
    }
    note_fault(rows);
    return false;
}

void nsys_rows_close(struct nsys_rows *rows)
{
    sqlite3_finalize(rows->string_query);
    sqlite3_close(rows->database);
    map_free(&rows->strings);
    arena_free(&rows->arena);
}

static bool has_column(struct nsys_rows *rows, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(rows->database, NULL, table, column, NULL, NULL, NULL, NULL, NULL) ==
           SQLITE_OK;
}

bool nsys_rows_has_table(struct nsys_rows *rows, const char *table)
{
    return has_column(rows, table, NULL);
}

/* An export may give a table a version, as in NVTX_EVENTS_V2. NULL if there is none of that name. */
static const char *find_table(struct nsys_rows *rows, const char *table)
{
    if (nsys_rows_has_table(rows, table))
        return table;
    for (int version = NEWEST_TABLE_VERSION; version > 0; version--) {
        const char *name = arena_format(&rows->arena, "%s_V%d", table, version);
        if (nsys_rows_has_table(rows, name))
            return name;
    }
    return NULL;
}

void nsys_rows_select(struct nsys_rows *rows, const char *table, const char *columns)
{
    table = find_table(rows, table);
    if (!table)
        return;
    struct buffer query = {0};
    char *names = arena_string(&rows->arena, columns), *state;
    for (const char *name = strtok_r(names, " ", &state); name; name = strtok_r(NULL, " ", &state)) {
        buffer_add(&query, query.length ? ", " : "SELECT ");
        if (has_column(rows, table, name))
            buffer_format(&query, "\"%s\"", name);
        else
            buffer_add(&query, "NULL");
    }
    buffer_format(&query, " FROM %s", table);
    if (sqlite3_prepare_v2(rows->database, query.data, -1, &rows->row, NULL) != SQLITE_OK)
        note_fault(rows);
    buffer_free(&query);
}

bool nsys_rows_next(struct nsys_rows *rows)
{
    int status = SQLITE_DONE;
    if (rows->row)
        status = sqlite3_step(rows->row);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        note_fault(rows);
    sqlite3_finalize(rows->row);
    rows->row = NULL;
    return false;
}

int64_t nsys_rows_integer(const struct nsys_rows *rows, int column, int64_t if_null)
{
    return sqlite3_column_type(rows->row, column) == SQLITE_NULL ? if_null : sqlite3_column_int64(rows->row, column);
}

const char *nsys_rows_text(const struct nsys_rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->row, column);
}

const char *nsys_rows_string(struct nsys_rows *rows, int column)
{
    int64_t id = nsys_rows_integer(rows, column, -1);
    if (id < 0 || !rows->string_query)
        return NULL;
    const char *text = map_get(&rows->strings, (uint64_t)id);
    if (!text) {
        sqlite3_bind_int64(rows->string_query, 1, id);
        int status = sqlite3_step(rows->string_query);
        if (status == SQLITE_ROW)
            text = (const char *)sqlite3_column_text(rows->string_query, 0);
        else if (status != SQLITE_DONE)
            note_fault(rows);
        text = arena_string(&rows->arena, text ? text : "");
        sqlite3_reset(rows->string_query);
        map_put(&rows->strings, (uint64_t)id, text);
    }
    return *text ? text : NULL;
}
