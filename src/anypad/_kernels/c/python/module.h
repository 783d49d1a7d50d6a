/* The functions of the Python module that have units of their own. module.c documents them. */
#ifndef ANYPAD_MODULE_H
#define ANYPAD_MODULE_H

#include "objects.h"

PyObject *bind_request(PyObject *module, PyObject *arguments); /* in bind.c */
PyObject *bind_recall(PyObject *module, PyObject *arguments);  /* in recall.c */
PyObject *request_layout(PyObject *module, PyObject *unused);  /* in layout.c */

/* A METH_FASTCALL function as a PyMethodDef holds it. The first cast quiets a warning. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
