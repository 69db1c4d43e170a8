/* Puts records in time order, in bounded memory. Those of equal time keep their order. */
#ifndef RECORD_ORDER_H
#define RECORD_ORDER_H

#include "record/events.h"

struct order;

typedef struct sonde_error *record_handler(void *context, const uint8_t *record);

struct sonde_error *order_open(struct event_table *events, record_handler *deliver, void *context,
			       struct order **order);
void order_close(struct order *order);

/* Takes whole records. stored says where they can be read again, or is NULL. */
struct sonde_error *order_add(struct order *order, const uint8_t *records, size_t size,
			      const struct file_position *stored);

/* Delivers what is no later than the latest record of the round before. */
struct sonde_error *order_end_round(struct order *order);

struct sonde_error *order_deliver_all(struct order *order);

#endif
