/*
 * In place of several gathers or scatters, each lane accesses a row of adjacent cells at once, and
 * the rows are transposed.
 */
#ifndef TINCT_TILES_H
#define TINCT_TILES_H

#include "lowering.h"

/* What is transposed is a cell, or a word of small ones. */
uint32_t cells_per_entry(const address *where);
LLVMTypeRef entries_type(const lowering *l, const address *where, uint32_t count);

LLVMValueRef row_pointer(lowering *l, const address *where, LLVMValueRef offsets, uint32_t lane);

/* Between `row` vectors that hold the rows of every row-th lane, and one for each entry. */
void transpose(lowering *l, LLVMValueRef *vectors, uint32_t row);

/* Gives each of the rows' cells as a vector. */
void load_transposed(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                     LLVMValueRef *vectors);

/* Each lane's offset from the start of the buffer, plus `shift`. An idle lane's is 0. */
LLVMValueRef row_offsets(lowering *l, const address *where, int64_t shift);

/* How many offsets there are from which `bytes` stay within the buffer, in every lane. */
LLVMValueRef count_starts(lowering *l, const address *where, uint32_t bytes);

/* An i1: whether every lane's row of so many cells lies within the buffer. */
LLVMValueRef rows_fit(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row);

#endif
