/* Redirects the calls that a loaded library makes through its own table of imports. Unlike an export of khook's, this
 * reaches a C++ function whatever its parameters are. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_IMPORTS_H
#define KHOOK_PRELOAD_LIBRARIES_IMPORTS_H

/* What the library is to call in place of `real`, its own function of that name; or NULL to leave it. */
typedef void *(*imports_choice)(void *context, const char *symbol, void *real);

/* Offers each function that the library around `address` both defines and imports, and whose symbol has `part` in it.
 * One that another library has taken over is left alone. */
void imports_redirect(const void *address, const char *part, imports_choice choose, void *context);

#endif
