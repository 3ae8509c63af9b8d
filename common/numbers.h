/* A type for each kind of number by which definitions refer to one another. They are enums so that they work as plain
 * indices, and yet the compiler warns when one kind is given for another, or compared with it. 0 always means none. */
#ifndef KHOOK_COMMON_NUMBERS_H
#define KHOOK_COMMON_NUMBERS_H

#include <stdint.h>

enum string_number { NO_STRING };
enum signature_number { NO_SIGNATURE };
enum operator_number { NO_OPERATOR };
enum range_number { NO_RANGE };
enum stack_number { NO_STACK };
enum kernel_number { NO_KERNEL };
enum graph_number { NO_GRAPH };
enum site_number { NO_SITE };
enum generation_number { NO_GENERATION };

_Static_assert(sizeof(enum site_number) == sizeof(uint32_t) && (enum site_number)UINT32_MAX > 0,
               "the recording stores them as uint32_t");

#endif
