/* Writing all the borders of a padded array in place.
 *
 * This fills a halo. With a copy of the interior first, it also pads where one pass cannot: with
 * computed borders, or with values that are arrays.
 */
#ifndef ANYPAD_FRAME_H
#define ANYPAD_FRAME_H

#include "borders.h"
#include "threads.h"

/* Returns false if a float went out of range or was invalid, or if memory is short. */
bool write_frame(Frame *frame, Team team);

#endif
