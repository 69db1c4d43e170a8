/* All of libsonde. <sonde/api.h> has the conventions. */
#ifndef SONDE_SONDE_H
#define SONDE_SONDE_H

#include <sonde/api.h>
#include <sonde/cache.h>
#include <sonde/doctor.h>
#include <sonde/error.h>
#include <sonde/functions.h>
#include <sonde/hit.h>
#include <sonde/lines.h>
#include <sonde/plan.h>
#include <sonde/printer.h>
#include <sonde/probes.h>
#include <sonde/recording.h>
#include <sonde/report.h>
#include <sonde/session.h>
#include <sonde/target.h>
#include <sonde/variables.h>

#endif
