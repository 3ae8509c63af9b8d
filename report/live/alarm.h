/* Says on stderr that a run is stuck, or that it no longer is: once on each host, whichever processes ask. One thread.
 */
#ifndef KHOOK_REPORT_LIVE_ALARM_H
#define KHOOK_REPORT_LIVE_ALARM_H

void alarm_announce(const char *folder);

#endif
