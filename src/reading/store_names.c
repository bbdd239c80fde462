/* perflet_recording_name(): a copy of a recording with a new trailer takes the old one's place. */
#include "reading/profile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "base/text.h"
#include "names/stored.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* NULL if a trailer can follow what the file has. */
static const char *reason_to_refuse(const struct perflet_reader *reader, int trailer_result)
{
    struct pfl_file_header header;
    struct pfl_cursor start = reader->file;
    pfl_cursor_copy(&start, &header, sizeof header);
    if (start.failed || reader->queue.lanes.count > 1)
        return "it is a pipe's output or a directory";
    if (reader->is_swapped)
        return "it is in the other byte order";
    if (reader->is_unfinished)
        return "it is unfinished";
    if (header.data.offset + header.data.size > pfl_cursor_left(&reader->file))
        return "it is cut short";
    return trailer_result == -EOPNOTSUPP ? "its names are from a later perflet" : NULL;
}

/* The new names, and every other section as it was. */
static void build_trailer(const struct pfl_file_source *source, struct pfl_trailer old,
                          struct pfl_buffer *out)
{
    pfl_stored_names_save(&source->names, true, out);
    uint32_t kind;
    for (struct pfl_cursor section; pfl_trailer_next(&old, &kind, &section);) {
        if (pfl_stored_names_has_kind(kind))
            continue;
        size_t start = pfl_trailer_begin_section(out, kind);
        pfl_buffer_put(out, section.at, pfl_cursor_left(&section));
        pfl_trailer_end_section(out, start);
    }
    pfl_trailer_put_footer(out);
}

/* The copy keeps the file's times, against which sources and perf maps are judged. */
static int write_copy(int fd, const struct stat *status, struct pfl_cursor kept,
                      const struct pfl_buffer *trailer)
{
    size_t size = pfl_cursor_left(&kept);
    int result = trailer->failed ? -ENOMEM : pfl_file_write_at(fd, kept.at, size, 0);
    if (result == 0)
        result = pfl_file_write_at(fd, trailer->bytes, trailer->size, size);
    (void)!fchown(fd, status->st_uid, status->st_gid);
    if (result == 0 &&
        (fchmod(fd, status->st_mode & 0777) < 0 ||
         futimens(fd, (struct timespec[]){status->st_atim, status->st_mtim}) < 0 || fsync(fd) < 0))
        result = -pfl_errno();
    return result;
}

static int replace(const char *path, const struct stat *before, struct pfl_cursor kept,
                   const struct pfl_buffer *trailer, struct perflet_error *error)
{
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%.*s.perflet-XXXXXX",
             (int)(pfl_text_base_name(path) - path), path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return pfl_fail_errno(error, "cannot write a file beside %s", path);
    int result = write_copy(fd, before, kept, trailer);
    close(fd);

    struct stat now;
    if (result == 0 &&
        (stat(path, &now) < 0 || now.st_ino != before->st_ino || now.st_size != before->st_size))
        result = pfl_fail(error, ESTALE, "%s changed while its names were looked up", path);
    else if (result < 0 || (rename(temporary, path) < 0 && (result = -pfl_errno())))
        pfl_error_set_system(error, -result, "cannot store names in %s", path);
    if (result < 0) {
        unlink(temporary);
        pfl_error_remedy(error, "it was left as it is");
    }
    return result;
}

static int name(struct perflet_reader *reader, const struct stat *status,
                const struct perflet_profile_options *options, struct perflet_profile **profile,
                struct perflet_error *error)
{
    struct pfl_trailer old;
    const char *reason = reason_to_refuse(reader, pfl_trailer_open(&old, reader->file));
    if (reason)
        return pfl_fail(error, EOPNOTSUPP, "cannot store names in %s: %s", reader->name, reason);
    struct pfl_file_source *source = calloc(1, sizeof *source);
    if (!source)
        return pfl_fail_memory(error);

    struct pfl_buffer trailer = {0};
    int result = pfl_profile_read(source, reader, options, profile, error);
    if (result == 0) {
        build_trailer(source, old, &trailer);
        result = replace(reader->name, status, pfl_cursor_over(reader->file.at, old.offset),
                         &trailer, error);
    }
    pfl_buffer_free(&trailer);
    pfl_file_source_free(source);
    free(source);
    return result;
}

int perflet_recording_name(const char *given_path, const struct perflet_profile_options *given,
                           struct perflet_profile **wanted, struct perflet_error *error)
{
    struct perflet_profile_options options;
    char path[PATH_MAX];
    struct stat status;
    if (wanted)
        *wanted = NULL;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    if (options.flags || options.from || options.until || options.shortest_wait)
        return pfl_fail(error, EINVAL, "names are stored for a whole recording, with all details");
    if (!realpath(given_path, path) || stat(path, &status) < 0)
        return pfl_fail_errno(error, "cannot read %s", given_path);
    if (!S_ISREG(status.st_mode))
        return pfl_fail(error, ENODEV, "cannot store names in %s: it is no regular file", path);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
        return pfl_fail_errno(error, "cannot store names in %s", path);

    struct perflet_reader *reader;
    struct perflet_profile *profile = NULL;
    result = perflet_reader_open(path, &reader, error);
    if (result == 0)
        result = name(reader, &status, given, &profile, error);
    perflet_reader_close(reader);
    if (wanted && result == 0)
        *wanted = profile;
    else
        perflet_profile_close(profile);
    return result;
}
