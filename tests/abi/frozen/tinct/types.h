/* The vocabulary that hosts, the core and plugins share. These values never change. */
#ifndef TINCT_TYPES_H
#define TINCT_TYPES_H

typedef enum tinct_status {
    TINCT_OK = 0,
    TINCT_ERROR_ARGUMENT = 1,    /* the caller passed something wrong */
    TINCT_ERROR_MEMORY = 2,      /* the host or the device has too little */
    TINCT_ERROR_IO = 3,          /* a file cannot be read or written */
    TINCT_ERROR_CONFIG = 4,      /* a setting is malformed or unknown */
    TINCT_ERROR_UNAVAILABLE = 5, /* a plugin, driver, device or tool is absent */
    TINCT_ERROR_UNSUPPORTED = 6, /* valid, but beyond this backend or this release */
    TINCT_ERROR_COMPILE = 7,     /* the source or the IR is wrong */
    TINCT_ERROR_LIMIT = 8,       /* the input is past a documented limit */
    TINCT_ERROR_FAULT = 9,       /* a check failed in a running kernel */
    TINCT_ERROR_CANCELLED = 10,  /* the host stopped a running kernel */
    TINCT_ERROR_DEVICE = 11,     /* the driver failed, or the device is lost */
    TINCT_ERROR_INTERNAL = 12    /* a bug in Tinct or in a plugin */
} tinct_status;

/* Scalar types. In memory a u1 is one byte, and any byte but zero is true. */
typedef enum tinct_type {
    TINCT_VOID = 0,
    TINCT_U1 = 1,
    TINCT_I8 = 2,
    TINCT_I16 = 3,
    TINCT_I32 = 4,
    TINCT_I64 = 5,
    TINCT_U8 = 6,
    TINCT_U16 = 7,
    TINCT_U32 = 8,
    TINCT_U64 = 9,
    TINCT_F16 = 10,
    TINCT_F32 = 11,
    TINCT_F64 = 12
} tinct_type;

typedef enum tinct_log_level {
    TINCT_LOG_DEBUG = 0,
    TINCT_LOG_INFO = 1,
    TINCT_LOG_WARNING = 2
} tinct_log_level;

#endif
