/* The Python module. Its initialiser is the only name that the library exports. */
#include "module.h"

/* A Skylake core writes around the cache more slowly than through it. */
static PyObject *streaming_pays(PyObject *module, PyObject *unused)
{
    return PyBool_FromLong(!IS_SKYLAKE);
}

static PyObject *get_sizing_mark(PyObject *module, PyObject *unused)
{
    return Py_NewRef(sizing_mark);
}

static PyMethodDef methods[] = {
    {"bind", bind_request, METH_VARARGS,
     "bind(request, locate, address, allocate, empty, new_mask, prepare_pages, team[, item_dtype, "
     "result_dtype, launch, own_pad]): the kernel for that packed request."},
    {"bind_recall", bind_recall, METH_VARARGS,
     "bind_recall(kept, rules, value_options): the functions `recall` and `key_of`."},
    {"request_layout", request_layout, METH_NOARGS,
     "The records of a packed request as {record: {field: (C type, bytes)}}, with the fields in "
     "order, and its constants as {name: number}."},
    {"sizing_mark", get_sizing_mark, METH_NOARGS, "The first entry of a sizing."},
    {"streaming_pays", streaming_pays, METH_NOARGS,
     "Whether to write large outputs around the cache."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static struct PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "_host",
    .m_doc = "anypad's kernel for host memory.",
    .m_methods = methods,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__host(void)
{
    if (!intern_names())
        return NULL;
    return PyModuleDef_Init(&definition);
}
