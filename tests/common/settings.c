/* The reader of JSON settings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tinct/settings.h"

typedef struct values {
    tinct_arena arena;
    tinct_error error;
    bool on;
    int64_t count;
    double ratio;
    uint64_t size;
    int mode;
    const char *name;
    const char *const *words;
} values;

static tinct_status read_into(values *v, const char *json)
{
    static const char *const modes[] = {"a", "b", NULL};
    const tinct_setting settings[] = {{"on", .flag = &v->on},
                                      {"count", .integer = &v->count, .least = -1, .most = 8},
                                      {"ratio", .number = &v->ratio, .most = 1},
                                      {"size", .bytes = &v->size},
                                      {"mode", .choice = &v->mode, .choices = modes},
                                      {"name", .string = &v->name},
                                      {"words", .strings = &v->words}};
    return tinct_settings_read(&v->arena, "toy", json, settings, TINCT_COUNT(settings), &v->error);
}

static void each_kind_is_read_and_the_rest_keep_defaults(void **state)
{
    (void)state;
    values v = {.size = 7};
    assert_int_equal(read_into(&v,
                               "\xef\xbb\xbf{\"on\": true, \"count\": -1, \"ratio\": 0.5,\r\n"
                               "\"mode\": \"b\", \"name\": \"%s\", \"words\": [\"x\", \"\"]}\n"),
                     TINCT_OK);
    assert_true(v.on && v.count == -1 && v.ratio == 0.5 && v.size == 7 && v.mode == 1);
    assert_string_equal(v.name, "%s");
    assert_string_equal(v.words[0], "x");
    assert_null(v.words[2]);
    const struct {
        const char *json;
        uint64_t size;
    } sizes[] = {{"{\"size\": 1e3}", 1000},
                 {"{\"size\": \"12\"}", 12},
                 {"{\"size\": \"2k\"}", 2048},
                 {"{\"size\": \"3 MB\"}", 3 << 20},
                 {"{\"size\": \"1GiB\"}", 1 << 30}};
    for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
        assert_int_equal(read_into(&v, sizes[k].json), TINCT_OK);
        assert_int_equal(v.size, sizes[k].size);
    }
    tinct_arena_free(&v.arena);
}

static void a_refusal_names_the_cause(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{\"cuont\": 1}", "toy has no setting \"cuont\"; it has on, count, ratio"},
        {"{\"on\": 1}", "the toy setting \"on\" must be true or false, not 1"},
        {"{\"count\": 9}", "a whole number from -1 to 8, not 9"},
        {"{\"count\": 1.5}", "a whole number"},
        {"{\"count\": \"1\"}", "not \"1\""},
        {"{\"ratio\": 1e999}", "a number from 0 to 1"},
        {"{\"size\": -1}", "number of bytes"},
        {"{\"size\": \"1X\"}", "number of bytes"},
        {"{\"size\": \"99999999999T\"}", "number of bytes"},
        {"{\"mode\": \"c\"}", "one of \"a\", \"b\""},
        {"{\"name\": null}", "a string"},
        {"{\"words\": \"x y\"}", "an array of strings"},
        {"{\"words\": [1]}", "an array of strings"},
        {"{\"on\": true, \"on\": false}", "given twice"},
        {"[]", "not a JSON object"},
        {"{} x", "not a JSON object"}};
    values v = {0};
    for (size_t k = 0; k < TINCT_COUNT(cases); k++) {
        assert_int_equal(read_into(&v, cases[k][0]), TINCT_ERROR_CONFIG);
        if (!strstr(v.error.message, cases[k][1]))
            fail_msg("%s gave: %s", cases[k][0], v.error.message);
    }
    tinct_arena_free(&v.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_read_and_the_rest_keep_defaults),
        cmocka_unit_test(a_refusal_names_the_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
