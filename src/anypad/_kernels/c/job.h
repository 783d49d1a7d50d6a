/* Padding or folding one array: choosing the way, preparing it and running it. */
#ifndef ANYPAD_JOB_H
#define ANYPAD_JOB_H

#include "frame.h"

typedef struct {
    const Request *request;
    Extent extent;
    Values values;
    bool in_place; /* The frame is run, which writes borders in place, and not the plan. */
    Frame frame;   /* Its `order` serves the plan too. */
    Plan plan;
} Job;

/* Give each border its value, and see whether one pass can make them all. Returns false if a value
 * does not fit, or if it is a fold that cannot have one pass. */
bool fit_values(Job *job);

/* Prepare the way that `fit_values` chose. A halo has no unpadded array. Returns false if that way
 * cannot take these arrays. */
bool prepare_job(Job *job, const Array *padded, Array *unpadded);

/* The two ways alone, for a job that has its order. */
bool prepare_one_pass(Job *job, const Array *unpadded);
bool prepare_frame(Job *job, const Array *padded, const Array *input);

/* Returns false if a float went out of range or was invalid, or if memory is short. */
bool run_job(Job *job, const Array *padded, const Array *unpadded, Team team);

#endif
