/* The layout of ABI 1.0 on 64-bit hosts. If this does not compile, existing plugins would break. */
#include "tinct/plugin.h"

#define MEMBER(type, member, offset, size)                                                         \
    _Static_assert(offsetof(type, member) == (offset) && sizeof(((type *)0)->member) == (size),    \
                   #member " has moved")
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define FIXED_AT(type, size) _Static_assert(sizeof(type) == (size), #type " has changed size")
#define GROWS_FROM(type, size)                                                                     \
    _Static_assert(offsetof(type, header) == 0 && sizeof(type) >= (size), #type " has shrunk")

MEMBER(tinct_header, major, 0, 2);
MEMBER(tinct_header, minor, 2, 2);
MEMBER(tinct_header, size, 4, 4);
FIXED_AT(tinct_header, 8);

MEMBER(tinct_fault, origin, 0, 8);
MEMBER(tinct_fault, site, 8, 4);
MEMBER(tinct_fault, count, 12, 4);
MEMBER(tinct_fault, values, 16, 256);
FIXED_AT(tinct_fault, 272);

MEMBER(tinct_error, status, 0, 4);
MEMBER(tinct_error, message, 4, 1024);
MEMBER(tinct_error, fault, 1032, 272);
FIXED_AT(tinct_error, 1304);

MEMBER(tinct_host, user, 8, 8);
MEMBER(tinct_host, log, 16, 8);
MEMBER(tinct_host, print, 24, 8);
MEMBER(tinct_host, allocate, 32, 8);
MEMBER(tinct_host, deallocate, 40, 8);
MEMBER(tinct_host, parallel_for, 48, 8);
GROWS_FROM(tinct_host, 56);

MEMBER(tinct_open_request, host, 8, 8);
MEMBER(tinct_open_request, config, 16, 8);
MEMBER(tinct_open_request, cache_config, 24, 8);
MEMBER(tinct_open_request, device, 32, 4);
GROWS_FROM(tinct_open_request, 40);

MEMBER(tinct_device_info, name, 8, 8);
MEMBER(tinct_device_info, target, 16, 8);
MEMBER(tinct_device_info, features, 24, 8);
MEMBER(tinct_device_info, memory, 32, 8);
MEMBER(tinct_device_info, flags, 40, 4);
GROWS_FROM(tinct_device_info, 48);

MEMBER(tinct_compile_request, ir, 8, 8);
MEMBER(tinct_compile_request, ir_size, 16, 8);
MEMBER(tinct_compile_request, target, 24, 8);
MEMBER(tinct_compile_request, name, 32, 8);
GROWS_FROM(tinct_compile_request, 40);

MEMBER(tinct_sink, user, 0, 8);
MEMBER(tinct_sink, write, 8, 8);
FIXED_AT(tinct_sink, 16);

MEMBER(tinct_program_table, compile, 8, 8);
MEMBER(tinct_program_table, export_as, 16, 8);
MEMBER(tinct_program_table, load, 24, 8);
MEMBER(tinct_program_table, release, 32, 8);
GROWS_FROM(tinct_program_table, 40);

MEMBER(tinct_buffer, address, 0, 8);
MEMBER(tinct_buffer, size, 8, 8);
MEMBER(tinct_buffer, capacity, 16, 8);
MEMBER(tinct_buffer, handle, 24, 8);
FIXED_AT(tinct_buffer, 32);

MEMBER(tinct_word, bits, 0, 8);
MEMBER(tinct_word, size, 8, 8);
FIXED_AT(tinct_word, 16);

MEMBER(tinct_launch_request, params, 8, 8);
MEMBER(tinct_launch_request, results, 16, 8);
MEMBER(tinct_launch_request, origin, 24, 8);
MEMBER(tinct_launch_request, seed, 32, 8);
MEMBER(tinct_launch_request, counter, 40, 8);
GROWS_FROM(tinct_launch_request, 48);

MEMBER(tinct_executor_table, allocate, 8, 8);
MEMBER(tinct_executor_table, grow, 16, 8);
MEMBER(tinct_executor_table, deallocate, 24, 8);
MEMBER(tinct_executor_table, write, 32, 8);
MEMBER(tinct_executor_table, read, 40, 8);
MEMBER(tinct_executor_table, copy, 48, 8);
MEMBER(tinct_executor_table, fill, 56, 8);
MEMBER(tinct_executor_table, launch, 64, 8);
MEMBER(tinct_executor_table, synchronise, 72, 8);
MEMBER(tinct_executor_table, cancel, 80, 8);
GROWS_FROM(tinct_executor_table, 88);

MEMBER(tinct_plugin, description, 8, 8);
MEMBER(tinct_plugin, program, 16, 8);
MEMBER(tinct_plugin, executor, 24, 8);
MEMBER(tinct_plugin, probe, 32, 8);
MEMBER(tinct_plugin, open, 40, 8);
MEMBER(tinct_plugin, close, 48, 8);
MEMBER(tinct_plugin, extension, 56, 8);
GROWS_FROM(tinct_plugin, 64);

VALUE(TINCT_PLUGIN_MIN_SIZE, 64);
VALUE(TINCT_PROGRAM_TABLE_MIN_SIZE, 40);
VALUE(TINCT_EXECUTOR_TABLE_MIN_SIZE, 88);
VALUE(TINCT_BUFFER_ALIGNMENT, 64);
VALUE(TINCT_ERROR_FAULT, 9);
VALUE(TINCT_ERROR_INTERNAL, 12);
VALUE(TINCT_F64, 12);
VALUE(TINCT_LOG_WARNING, 2);
