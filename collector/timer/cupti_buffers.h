/* The buffers that CUPTI writes its records into, and the reading of them. Any thread. */
#ifndef KHOOK_COLLECTOR_TIMER_CUPTI_BUFFERS_H
#define KHOOK_COLLECTOR_TIMER_CUPTI_BUFFERS_H

#include "collector/cuda/cupti_types.h"

/* Small, because one unfinished kernel holds back its whole buffer. */
#define CUPTI_BUFFER_SIZE (128 << 10)

bool cupti_buffers_start(void);

/* CUPTI's two callbacks. */
void CUPTIAPI cupti_buffers_request(uint8_t **buffer, size_t *size, size_t *record_limit);
void CUPTIAPI cupti_buffers_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid);

/* After khook has let go. The callbacks stay registered until the next owner replaces them, and what they get is not
 * khook's. */
void cupti_buffers_retire(void);

/* Adds the oldest completed buffer to the tally. False when there is none. */
bool cupti_buffers_read_one(void);

uint64_t cupti_buffers_requests(void);
uint64_t cupti_buffers_lent(void);
uint64_t cupti_buffers_idle_ns(void); /* since one was last asked for or completed */
uint64_t cupti_buffers_records(void);
uint64_t cupti_buffers_bad_in_a_row(void);

#endif
