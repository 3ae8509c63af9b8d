#include "collector/tally/tally.h"

#include <pthread.h>

struct tally_counts tally_counts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void tally_lock(void)
{
    pthread_mutex_lock(&lock);
}

void tally_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
