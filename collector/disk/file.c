#include "collector/disk/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/notice.h"
#include "collector/disk/facts.h"

static char path[PATH_MAX];
static _Atomic int descriptor = -1;
static struct stat identity;
static uint64_t end;
static bool gone;

/* Makes the missing folders of `folder`, each private. */
static bool make_folders(const char *folder)
{
    char part[PATH_MAX];
    for (size_t length = 1; folder[length - 1]; length++) {
        if (folder[length] && folder[length] != '/')
            continue;
        snprintf(part, sizeof part, "%.*s", (int)length, folder);
        if (access(part, F_OK) != 0 && mkdir(part, 0700) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

static void link_latest(const char *folder)
{
    const char *name = strrchr(folder, '/') + 1;
    char fresh[PATH_MAX], latest[PATH_MAX];
    snprintf(latest, sizeof latest, "%.*s" JOB_LATEST, (int)(name - folder), folder);
    snprintf(fresh, sizeof fresh, "%.*s.latest-%s-%d", (int)(name - folder), folder, facts_host(), (int)getpid());
    struct stat status;
    bool taken = lstat(latest, &status) == 0 && !S_ISLNK(status.st_mode);
    if (!taken && symlink(name, fresh) == 0 && rename(fresh, latest) != 0)
        unlink(fresh);
}

/* A high number stays out of the way of the program's own, also after it has closed them all. */
static int open_high(int flags)
{
    int low = open(path, flags | O_WRONLY | O_CLOEXEC | O_NOFOLLOW, 0600);
    struct rlimit limit;
    if (low < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return low;
    int high = fcntl(low, F_DUPFD_CLOEXEC, limit.rlim_cur > 1024 ? 1000 : (int)limit.rlim_cur * 7 / 8);
    if (high < 0)
        return low;
    close(low);
    return high;
}

bool file_create(const char *folder)
{
    snprintf(path, sizeof path, "%s/%s-%d-%" PRIu64 FORMAT_SUFFIX, folder, facts_host(), (int)getpid(),
             clock_now() / 1000000);
    if (make_folders(folder))
        descriptor = open_high(O_CREAT | O_EXCL);
    if (descriptor < 0 || fstat(descriptor, &identity) != 0) {
        notice_tell("not recording: cannot write to %s: %m; set KHOOK_OUT to a writable folder", folder);
        return false;
    }
    struct format_file head = format_file_head();
    if (!file_write(0, &head, sizeof head)) {
        unlink(path);
        return false;
    }
    end = sizeof head;
    link_latest(folder);
    return true;
}

static bool is_ours(int candidate, struct stat *status)
{
    return fstat(candidate, status) == 0 && status->st_dev == identity.st_dev && status->st_ino == identity.st_ino;
}

bool file_ready(void)
{
    struct stat status;
    if (gone)
        return false;
    if (!is_ours(descriptor, &status)) {
        /* The old number is not closed: if it is open, it is the program's now. */
        descriptor = open_high(0);
        if (descriptor < 0 && errno != ENOENT) {
            notice_tell("cannot open %s again: %m; still trying", path);
            return false;
        }
        gone = !is_ours(descriptor, &status);
    }
    gone = gone || status.st_nlink == 0;
    if (gone) {
        notice_tell("recording stopped: %s was deleted", path);
        if (descriptor >= 0)
            close(descriptor);
        descriptor = -1;
    }
    return !gone;
}

bool file_is_gone(void)
{
    return gone;
}

bool file_write(uint64_t offset, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written <= 0) {
            /* EBADF: the program has just closed it, and the next file_ready() mends that. */
            if (errno != EBADF)
                notice_tell("cannot write %s: %m; it keeps its last whole state until there is room", path);
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

bool file_rewrite(uint64_t offset, const void *data, size_t size)
{
    struct stat status;
    int own = descriptor;
    return is_ours(own, &status) && pwrite(own, data, size, (off_t)offset) == (ssize_t)size;
}

uint64_t file_append(const void *data, size_t size)
{
    if (!file_write(end, data, size))
        return 0;
    end += size;
    return end - size;
}

uint64_t file_append_pair(const struct format_record *record, size_t size)
{
    /* The first copy only keeps the place. Were it a true one, and this write had to be tried again, it would bear the
     * retry's epoch with older figures. */
    struct format_record placeholder = *record;
    placeholder.epoch = 0;
    placeholder.head_check = format_head_check(&placeholder);
    if (!file_write(end, &placeholder, sizeof placeholder) ||
        !file_write(end + sizeof *record, record + 1, size - sizeof *record) || !file_write(end + size, record, size))
        return 0;
    end += 2 * size;
    return end - 2 * size;
}

uint64_t file_size(void)
{
    return end;
}

void file_seal(struct format_record *record, enum format_type type, uint32_t key, uint32_t epoch, size_t size)
{
    *record = (struct format_record){.type = type, .size = (uint32_t)size, .key = key, .epoch = epoch};
    record->body_check = format_body_check(record + 1, size);
    record->head_check = format_head_check(record);
}

const char *file_path(void)
{
    return path;
}

#define BESIDE_SIZE (PATH_MAX + 64)

static void name_beside(char *beside, const char *suffix)
{
    const char *name = strrchr(path, '/') + 1;
    snprintf(beside, BESIDE_SIZE, "%.*s" FORMAT_BESIDE "/%s.%s", (int)(name - path), path, name, suffix);
}

bool file_append_beside(const char *suffix, const void *data, size_t size)
{
    char beside[BESIDE_SIZE];
    name_beside(beside, suffix);
    char *slash = strrchr(beside, '/');
    *slash = '\0';
    mkdir(beside, 0700);
    *slash = '/';
    int file = open(beside, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return false;
    struct format_file head = format_file_head();
    off_t before = lseek(file, 0, SEEK_END);
    struct iovec parts[] = {{&head, before ? 0 : sizeof head}, {(void *)data, size}};
    bool whole = writev(file, parts, 2) == (ssize_t)(parts[0].iov_len + size);
    if (!whole && ftruncate(file, before) != 0)
        unlink(beside);
    close(file);
    return whole;
}

void file_remove_beside(const char *suffix)
{
    char beside[BESIDE_SIZE];
    name_beside(beside, suffix);
    unlink(beside);
}

static bool write_whole(int file, const char *data, size_t size)
{
    for (ssize_t done = 0; size; data += done, size -= (size_t)done)
        if ((done = write(file, data, size)) <= 0)
            return false;
    return true;
}

bool file_replace_companion(const char *suffix, const struct iovec *parts, size_t count)
{
    char final[BESIDE_SIZE], partial[BESIDE_SIZE];
    snprintf(final, sizeof final, "%s%s", path, suffix);
    snprintf(partial, sizeof partial, "%s%s.partial", path, suffix);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return false;
    struct format_file head = format_file_head();
    bool whole = write_whole(file, (const char *)&head, sizeof head);
    for (size_t i = 0; whole && i < count; i++)
        whole = write_whole(file, parts[i].iov_base, parts[i].iov_len);
    whole &= close(file) == 0;
    if (whole && rename(partial, final) == 0)
        return true;
    int cause = errno;
    unlink(partial);
    errno = cause;
    return false;
}

void file_abandon(void)
{
    struct stat status;
    if (descriptor >= 0 && is_ours(descriptor, &status))
        close(descriptor);
    descriptor = -1;
}
