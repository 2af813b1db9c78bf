/* The interpreter, built under another name so that test plugins can wrap it. */
#ifndef INNER_H
#define INNER_H

#include "tinct/plugin.h"

const tinct_plugin *inner_entry(void);

#endif
