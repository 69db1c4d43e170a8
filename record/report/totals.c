#include "record/report/totals.h"

#include "base/hash.h"
#include "record/stage.h"

struct total_index {
	size_t index;
	UT_hash_handle hh;
	char key[];
};

struct site_pointers {
	const char *event;
	const struct sonde_source_place *site;
};

static struct sonde_error *add_index(struct arena *arena, struct total_index **table,
				     const void *key, size_t length, size_t index,
				     struct total_index **added)
{
	struct total_index *entry = arena_alloc(arena, 1, sizeof(*entry) + length);

	TRY_ALLOC(entry);
	entry->index = index;
	memcpy(entry->key, key, length);
	HASH_ADD(hh, *table, key, (unsigned int)length, entry);
	TRY_ALLOC(HASH_WAS_ADDED(entry));
	*added = entry;
	return nullptr;
}

static struct total_index *find_index(struct total_index *table, const void *key, size_t length)
{
	struct total_index *entry;

	HASH_FIND(hh, table, key, (unsigned int)length, entry);
	return entry;
}

static struct sonde_error *probe_named(struct totals *totals, const char *event, size_t *index)
{
	struct total_index *entry = find_index(totals->probe_of_name, event, strlen(event) + 1);

	if (!entry) {
		TRY(VEC_RESERVE(&totals->probes, 1));
		TRY(add_index(&totals->arena, &totals->probe_of_name, event, strlen(event) + 1,
			      totals->probes.count, &entry));
		totals->probes.items[totals->probes.count++] =
			(struct probe_total){ .event = entry->key };
	}
	*index = entry->index;
	return nullptr;
}

static struct sonde_error *site_named(struct totals *totals, const struct sonde_hit *hit,
				      size_t *index)
{
	struct site_total site = { .place =
					   hit->site ? *hit->site : (struct sonde_source_place){} };
	AUTO_TEXT struct text name = {};

	TRY(probe_named(totals, hit->event, &site.probe));
	text_printf(&name, "%zu %u %s\n%s", site.probe, site.place.line,
		    site.place.function ? site.place.function : "",
		    site.place.file ? site.place.file : "");
	TRY(text_check(&name));
	struct total_index *entry = find_index(totals->site_of_name, name.bytes, name.length);
	if (!entry) {
		TRY(arena_keep(&totals->arena, &site.place.function));
		TRY(arena_keep(&totals->arena, &site.place.file));
		TRY(VEC_PUSH(&totals->sites, site));
		TRY(add_index(&totals->arena, &totals->site_of_name, name.bytes, name.length,
			      totals->sites.count - 1, &entry));
	}
	*index = entry->index;
	return nullptr;
}

static struct sonde_error *find_site(struct totals *totals, const struct sonde_hit *hit)
{
	struct site_pointers key;
	size_t index = 0;

	/* It is hashed as bytes. */
	memset(&key, 0, sizeof(key));
	key.event = hit->event;
	key.site = hit->site;
	if (totals->latest && !memcmp(totals->latest->key, &key, sizeof(key)))
		return nullptr;
	struct total_index *entry = find_index(totals->site_of_pointers, &key, sizeof(key));
	if (!entry) {
		TRY(site_named(totals, hit, &index));
		TRY(add_index(&totals->arena, &totals->site_of_pointers, &key, sizeof(key), index,
			      &entry));
	}
	totals->latest = entry;
	return nullptr;
}

static void add_to_timeline(struct timeline *timeline, uint64_t since_first)
{
	while (since_first >> timeline->width_bits >= TIMELINE_BUCKETS) {
		for (size_t i = 0; i < TIMELINE_BUCKETS; i++)
			timeline->hits[i] =
				i < TIMELINE_BUCKETS / 2
					? timeline->hits[2 * i] + timeline->hits[2 * i + 1]
					: 0;
		timeline->width_bits++;
	}
	timeline->hits[since_first >> timeline->width_bits]++;
}

/* Calls come in the order of their ends. */
static void add_time(struct totals *totals, const struct sonde_hit *hit)
{
	uint64_t end = hit->time_ns + hit->duration_ns;

	if (!totals->hits++)
		totals->first_time = totals->timeline.start = hit->time_ns;
	totals->first_time = MIN(totals->first_time, hit->time_ns);
	totals->last_time = MAX(totals->last_time, end);
	add_to_timeline(&totals->timeline, end - MIN(end, totals->timeline.start));
}

static bool is_quantity(const struct sonde_value *value)
{
	return value->display != SONDE_DISPLAY_HEX && !value->text &&
	       (value->kind == SONDE_VALUE_SIGNED || value->kind == SONDE_VALUE_UNSIGNED ||
		value->kind == SONDE_VALUE_FLOAT);
}

static bool measure(const struct totals *totals, size_t index, const struct sonde_hit *hit,
		    long double *number)
{
	struct sonde_value spare;
	const struct sonde_value *value = hit_field_read(&totals->measures[index], hit, &spare);

	return value && (!totals->measures_only_quantities || is_quantity(value)) &&
	       value_as_number(value, number);
}

static struct sonde_error *keep_probed_lines(struct totals *totals, const struct hit *hit)
{
	VEC_FOR_EACH(site, hit->all_sites) {
		struct site_total line = { .place = (*site)->place };

		TRY(arena_keep(&totals->arena, &line.place.function));
		TRY(arena_keep(&totals->arena, &line.place.file));
		TRY(VEC_PUSH(&totals->probed_lines, line));
	}
	return nullptr;
}

struct sonde_error *totals_add(struct totals *totals, const struct sonde_hit *hit)
{
	long double number;

	if (!totals->hits)
		TRY(keep_probed_lines(totals, CONTAINER_OF(hit, struct hit, public)));
	TRY(find_site(totals, hit));
	struct site_total *site = &totals->sites.items[totals->latest->index];
	struct probe_total *probe = &totals->probes.items[site->probe];
	site->hits++;
	probe->hits++;
	add_time(totals, hit);
	for (size_t i = 0; i < totals->measure_count; i++)
		if (measure(totals, i, hit, &number))
			TRY(histogram_add(&probe->histograms[i], number));
	for (size_t i = 0; i < totals->grouping_count; i++) {
		struct tally_row *row = nullptr;

		TRY(grouping_count(&totals->groupings[i], hit,
				   totals->measures_rows ? &row : nullptr));
		if (row && measure(totals, 0, hit, &number))
			TRY(tally_measure(&totals->groupings[i].tally, row, number));
	}
	return nullptr;
}

static int compare_probes(const void *left, const void *right)
{
	const struct probe_total *a = *(const struct probe_total *const *)left;
	const struct probe_total *b = *(const struct probe_total *const *)right;

	return a->hits != b->hits ? COMPARE(b->hits, a->hits) : strcmp(a->event, b->event);
}

struct sonde_error *totals_probes(const struct totals *totals, struct probe_total_vec *probes)
{
	VEC_FOR_EACH(probe, &totals->probes)
		TRY(VEC_PUSH(probes, probe));
	VEC_SORT(probes, compare_probes);
	return nullptr;
}

static int compare_sites(const void *left, const void *right)
{
	const struct site_total *a = *(const struct site_total *const *)left;
	const struct site_total *b = *(const struct site_total *const *)right;
	int order = strcmp(a->place.file, b->place.file);

	if (!order)
		order = strcmp(a->place.function ? a->place.function : "",
			       b->place.function ? b->place.function : "");
	return order ? order : COMPARE(a->place.line, b->place.line);
}

struct sonde_error *totals_sites_by_function(const struct totals *totals,
					     struct site_total_vec *sites)
{
	VEC_FOR_EACH(site, &totals->sites)
		if (site->place.file && site->place.line)
			TRY(VEC_PUSH(sites, site));
	VEC_FOR_EACH(site, &totals->probed_lines)
		if (site->place.file && site->place.line)
			TRY(VEC_PUSH(sites, site));
	VEC_SORT(sites, compare_sites);
	return nullptr;
}

double totals_rate(const struct totals *totals, uint64_t hits)
{
	uint64_t span = totals->last_time - totals->first_time;

	return span && totals->hits > 1 ? (double)hits * 1e9 / (double)span : -1;
}

void totals_free(struct totals *totals)
{
	for (size_t i = 0; i < totals->grouping_count; i++)
		grouping_free(&totals->groupings[i]);
	VEC_FOR_EACH(probe, &totals->probes) {
		for (size_t i = 0; i < totals->measure_count; i++)
			histogram_free(&probe->histograms[i]);
	}
	HASH_CLEAR(hh, totals->site_of_pointers);
	HASH_CLEAR(hh, totals->site_of_name);
	HASH_CLEAR(hh, totals->probe_of_name);
	vec_free(&totals->probes);
	vec_free(&totals->sites);
	vec_free(&totals->probed_lines);
	arena_free(&totals->arena);
}
