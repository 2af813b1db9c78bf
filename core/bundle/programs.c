/* Picks, from a bundle's targets and its IR, the best that this runtime can run. */
#include <string.h>

#include "bundle.h"

/* Sets each program's code to that of target number `target`, in the file's own bytes. */
static void point_to_code(const bundle_reader *r, int target)
{
    program_source *source = r->programs;
    JSON_EACH (item, r->arena, r->record->json, "programs") {
        byte_span code = read_span(r, cJSON_GetArrayItem(json_find(item, "code"), target));
        source->code = code.bytes;
        source->code_size = code.size;
        source++;
    }
}

/* One program speaks for all, which the same compiler made. A refusal is added to `reasons`. */
static bool try_target(const bundle_reader *r, int target, const char *name, tinct_text *reasons)
{
    const tinct_runtime *runtime = r->module->runtime;
    const tinct_program_table *table = runtime->plugin->program;
    tinct_program *loaded;
    tinct_error error = {0};
    point_to_code(r, target);
    tinct_status status =
        table->load(runtime->device, r->programs->code, r->programs->code_size, &loaded, &error);
    if (status && status != TINCT_ERROR_UNSUPPORTED)
        tinct_raise(r->arena, status, "%s", error.message);
    if (status) {
        tinct_appendf(reasons, "\n  %s: %s", name, error.message);
        return false;
    }
    table->release(runtime->device, loaded);
    runtime_log(runtime, TINCT_LOG_INFO,
                tinct_format(r->arena, "%s: using its code for %s", r->module->info.path, name));
    return true;
}

/* The device's own target, which the config may have set, comes before the bundle's order. */
static bool choose_target(const bundle_reader *r, tinct_text *reasons)
{
    const tinct_runtime_info *here = &r->module->runtime->info;
    for (int round = 0; round < 2; round++) {
        int number = 0;
        JSON_EACH (item, r->arena, r->record->json, "targets") {
            const char *backend = json_text(r->arena, item, "backend");
            const char *target = json_text(r->arena, item, "target");
            const char *name = tinct_format(r->arena, "%s/%s", backend, target);
            bool ours = !strcmp(backend, here->backend), own = !strcmp(target, here->target);
            if (ours && own == (round == 0) && try_target(r, number, name, reasons))
                return true;
            if (!ours && round == 1)
                tinct_appendf(reasons, "\n  %s: the backend in use is %s", name, here->backend);
            number++;
        }
    }
    return false;
}

/* Now, so that a machine with no compiler refuses the bundle and not some later launch. */
static void prove_compiler(const bundle_reader *r, const char *name, const char *reasons)
{
    tinct_runtime *runtime = r->module->runtime;
    program *first;
    if (!r->programs->ir)
        tinct_raise(r->arena, TINCT_ERROR_UNSUPPORTED,
                    "its IR was stripped, and none of its code runs here:%s", reasons);
    raise_reported(r->arena, program_acquire(runtime, r->programs, name, &first));
    tinct_status status = program_finish(runtime, first, name);
    program_release(runtime, first);
    if (status)
        tinct_raise(r->arena, status, "none of its code runs here:%s\nand %s", reasons,
                    tinct_last_error()->message);
    runtime_log(runtime, TINCT_LOG_INFO,
                tinct_format(r->arena, "%s: compiling its IR, since none of its code runs here:%s",
                             r->module->info.path, reasons));
}

static program_source read_program(const bundle_reader *r, const cJSON *from)
{
    program_source source = {
        .features = json_text(r->arena, from, "features"),
        .result_size = json_index(r->arena, from, "result_size", TINCT_IR_MAX_FRAME_BYTES + 1),
        .draws = json_flag(from, "draws")};
    memcpy(source.hash, json_bytes(r->arena, from, "hash", sizeof source.hash), sizeof source.hash);
    if (json_find(from, "ir")) {
        byte_span ir = read_span(r, json_find(from, "ir"));
        source.ir = tinct_clone(r->arena, ir.bytes, ir.size, 1);
        source.ir_size = ir.size;
    }
    raise_reported(r->arena, program_check_features(r->module->runtime, &source,
                                                    json_text(r->arena, from, "name")));
    return source;
}

void read_programs(bundle_reader *r)
{
    const cJSON *manifest = r->record->json;
    r->programs = TINCT_NEW(r->arena, program_source, json_count(manifest, "programs"));
    JSON_EACH (item, r->arena, manifest, "programs")
        r->programs[r->program_count++] = read_program(r, item);
    if (!r->program_count || r->module->runtime->options.compile_only)
        return;
    tinct_text reasons = {.arena = r->arena};
    tinct_append(&reasons, "", 0);
    bool found = choose_target(r, &reasons);
    for (program_source *each = r->programs; each < r->programs + r->program_count; each++)
        each->code = found ? tinct_clone(r->arena, each->code, each->code_size, 1) : NULL;
    if (!found)
        prove_compiler(r, json_text(r->arena, json_items(r->arena, manifest, "programs"), "name"),
                       reasons.chars);
}
