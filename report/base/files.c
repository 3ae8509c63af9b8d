#include "report/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLLS_PER_SECOND 50

static void forget(struct new_file *file)
{
    free(file->path);
    free(file->temporary);
    *file = (struct new_file){0};
}

bool files_create(struct new_file *file, const char *path, struct error *error)
{
    const char *name = files_base_name(path);
    file->path = memory_string(path);
    file->temporary = memory_format("%.*s.new-XXXXXX", (int)(name - path), path);
    int descriptor = mkostemp(file->temporary, O_CLOEXEC);
    file->out = NULL;
    if (descriptor >= 0)
        file->out = fdopen(descriptor, "w");
    if (file->out)
        return true;
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    if (descriptor >= 0) {
        close(descriptor);
        unlink(file->temporary);
    }
    forget(file);
    return false;
}

bool files_commit(struct new_file *file, struct error *error)
{
    bool written = !ferror(file->out);
    written &= fclose(file->out) == 0;
    written = written && rename(file->temporary, file->path) == 0;
    if (!written) {
        error_set(error, "cannot write %s: %s", file->path, strerror(errno));
        unlink(file->temporary);
    }
    forget(file);
    return written;
}

void files_discard(struct new_file *file)
{
    fclose(file->out);
    unlink(file->temporary);
    forget(file);
}

bool files_read(const char *path, size_t limit, struct buffer *text)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    /* A pipe that has no writer reads as empty, and one that has is waited for. */
    fcntl(descriptor, F_SETFL, 0);
    char block[16384];
    ssize_t size = 0;
    while (limit && (size = read(descriptor, block, limit < sizeof block ? limit : sizeof block)) > 0) {
        buffer_add_bytes(text, block, (size_t)size);
        limit -= (size_t)size;
    }
    int cause = errno;
    close(descriptor);
    errno = cause;
    return size >= 0;
}

bool files_exists(const char *folder, const char *name)
{
    char *path = memory_format("%s/%s", folder, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool files_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool files_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), tail = strlen(suffix);
    return length >= tail && strcasecmp(path + length - tail, suffix) == 0;
}

const char *files_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int files_lock(const char *folder, const char *name, int seconds)
{
    char *path = memory_format("%s/%s", folder, name);
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    for (int i = 0; descriptor >= 0 && i < seconds * POLLS_PER_SECOND; i++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && errno != EINTR))
            break;
        usleep(1000000 / POLLS_PER_SECOND);
    }
    return descriptor;
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool files_list(const char *folder, path_list *paths, struct error *error)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return error_set(error, "cannot read %s: %s", folder, strerror(errno));
    size_t before = paths->count;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            VECTOR_PUSH(*paths,
                        memory_format("%s%s%s", folder, files_has_suffix(folder, "/") ? "" : "/", entry->d_name));
    closedir(directory);
    if (paths->count > before)
        qsort(paths->items + before, paths->count - before, sizeof *paths->items, by_version);
    return true;
}

void files_free_list(path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
    *paths = (path_list){0};
}

char *files_own_folder(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (slash)
        *slash = '\0';
    return path;
}
