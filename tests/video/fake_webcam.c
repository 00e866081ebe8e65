/* A USB camera at /dev/video42, for LD_PRELOAD. As over USB 2, its large sizes are slow unless compressed.
 *
 * Its JPEG frames are the files WIDTH.jpg in the folder FAKE_WEBCAM. After FAKE_WEBCAM_FRAMES it falls silent.
 * Of every FAKE_WEBCAM_BROKEN JPEG frames, the first is empty.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER = 1 << 22, BUFFERS = 4, SIZES = 3 };
static const unsigned formats[] = {V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_MJPEG};
static const unsigned sizes[SIZES][2] = {{640, 480}, {1280, 720}, {1920, 1080}};
static const unsigned rates[2][SIZES][2] = {{{30, 15}, {10, 5}, {5, 2}}, {{30, 15}, {30, 15}, {30, 15}}};
static int device = -1, format, size, rate = 15, frames;

static const char *disguise(const char *path) { return strcmp(path, "/dev/video42") ? path : "/dev/zero"; }
static int fail(int number) { errno = number; return -1; }
static int is_silent(void) { return getenv("FAKE_WEBCAM_FRAMES") && frames >= atoi(getenv("FAKE_WEBCAM_FRAMES")); }

static int find_size(unsigned width) {
    for (int i = 0; i < SIZES; i++) if (sizes[i][0] == width) return i;
    return 0;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (disguise(path) == path) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    device = syscall(SYS_memfd_create, "webcam", 0);
    return ftruncate(device, BUFFER * BUFFERS) ? -1 : device;
}
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* Programs that were built on a glibc before 2.33 call the first two. */
int __xstat(int version, const char *path, struct stat *out) { return fstatat(AT_FDCWD, disguise(path), out, 0); }
int __xstat64(int version, const char *path, struct stat *out) __attribute__((alias("__xstat")));
int stat(const char *path, struct stat *out) { return __xstat(0, path, out); }
int stat64(const char *path, struct stat64 *out) { return __xstat(0, path, (struct stat *)out); }

int select(int count, fd_set *read, fd_set *write, fd_set *error, struct timeval *limit) {
    if (read && device >= 0 && FD_ISSET(device, read) && is_silent()) {
        if (!limit) abort(); /* It would wait for ever. */
        return 0;
    }
    return ((typeof(&select))dlsym(RTLD_NEXT, "select"))(count, read, write, error, limit);
}

static int capture(struct v4l2_buffer *buffer) {
    static char data[BUFFER];
    if (is_silent()) return fail(EAGAIN);
    buffer->bytesused = sizes[size][0] * sizes[size][1] * 2;
    memset(data, 128, buffer->bytesused);
    if (format) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%u.jpg", getenv("FAKE_WEBCAM"), sizes[size][0]);
        FILE *file = fopen(path, "rb");
        buffer->bytesused = fread(data, 1, BUFFER, file);
        fclose(file);
        if (getenv("FAKE_WEBCAM_BROKEN") && frames % atoi(getenv("FAKE_WEBCAM_BROKEN")) == 0) buffer->bytesused = 0;
    }
    long microseconds = 1000000L * ++frames / rate;
    buffer->timestamp = (struct timeval){microseconds / 1000000, microseconds % 1000000};
    buffer->index = frames % BUFFERS;
    buffer->length = BUFFER;
    buffer->flags = 0;
    usleep(1000000 / rate);
    return pwrite(device, data, buffer->bytesused, buffer->index * BUFFER) < 0 ? -1 : 0;
}

int ioctl(int descriptor, unsigned long request, void *argument) {
    if (descriptor != device || _IOC_TYPE(request) != 'V') return syscall(SYS_ioctl, descriptor, request, argument);
    struct v4l2_fmtdesc *listed = argument;
    struct v4l2_frmsizeenum *sized = argument;
    struct v4l2_frmivalenum *timed = argument;
    struct v4l2_pix_format *pix = &((struct v4l2_format *)argument)->fmt.pix;
    struct v4l2_fract *period = &((struct v4l2_streamparm *)argument)->parm.capture.timeperframe;
    struct v4l2_buffer *buffer = argument;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_ENUM_FMT:
        if (listed->index > 1 || listed->type != V4L2_BUF_TYPE_VIDEO_CAPTURE) return fail(EINVAL);
        listed->pixelformat = formats[listed->index];
        return 0;
    case VIDIOC_ENUM_FRAMESIZES:
        if (sized->index >= SIZES) return fail(EINVAL);
        sized->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        sized->discrete = (struct v4l2_frmsize_discrete){sizes[sized->index][0], sizes[sized->index][1]};
        return 0;
    case VIDIOC_ENUM_FRAMEINTERVALS:
        if (timed->index > 1) return fail(EINVAL);
        timed->type = V4L2_FRMIVAL_TYPE_DISCRETE;
        timed->discrete.numerator = 1;
        timed->discrete.denominator = rates[timed->pixel_format == formats[1]][find_size(timed->width)][timed->index];
        return 0;
    case VIDIOC_S_FMT:
        format = pix->pixelformat == formats[1];
        size = find_size(pix->width);
        rate = rates[format][size][1];
        /* fall through */
    case VIDIOC_G_FMT:
        *pix = (struct v4l2_pix_format){sizes[size][0], sizes[size][1], formats[format], V4L2_FIELD_NONE,
                                        format ? 0 : sizes[size][0] * 2, sizes[size][0] * sizes[size][1] * 2};
        return 0;
    case VIDIOC_S_PARM:
        rate = rates[format][size][period->denominator < rates[format][size][0] * period->numerator];
        /* fall through */
    case VIDIOC_G_PARM:
        *period = (struct v4l2_fract){1, rate};
        return 0;
    case VIDIOC_REQBUFS:
        if (((struct v4l2_requestbuffers *)argument)->count) ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BUFFER;
        buffer->m.offset = buffer->index * BUFFER;
        return 0;
    case VIDIOC_DQBUF:
        return capture(buffer);
    case VIDIOC_QBUF:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        return 0;
    }
    return fail(ENOTTY);
}
