/* Finds the operators that are nothing but one call of cuBLAS or cuFFT, whose cost is then theirs too. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SOLE_PRODUCTS_H
#define KHOOK_REPORT_ANALYZE_SOLE_PRODUCTS_H

#include "report/read/profile.h"

/* Sets library_is_all in their sites. */
void sole_products_mark(struct profile *profile);

#endif
