/* libfuse's low-level interface, in the one version that every file here must agree on. */
#ifndef FS_LIBFUSE_H
#define FS_LIBFUSE_H

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#endif
