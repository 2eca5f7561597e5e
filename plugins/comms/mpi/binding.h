/* Which processors a rank may run on. */
#ifndef MPI_BINDING_H
#define MPI_BINDING_H

/* Unasked, Open MPI ties each of two ranks to a single core, however many the host has. This gives
 * them the launcher's processors instead. MPI must have started. */
void undo_default_binding(void);

#endif
