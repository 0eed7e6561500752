/* Handing the caller's part of each window to its server, and taking it back. */
#ifndef ARX_ATTACHMENT_H
#define ARX_ATTACHMENT_H

#include "memory/window.h"

ARX_EXTERN const struct arx_window_server arx_attachment;

/* For a server that is about to unmap everything, and answers nobody any more. */
ARX_EXTERN const struct arx_window_server arx_attachment_to_ending_server;

#endif
