// Built once for each instruction set, with STREW_TARGET as its name.
#include "loops.h"

#include "arithmetic.h"
#include "bags.h"
#include "bins.h"
#include "combine.h"
#include "direct.h"
#include "ids.h"
#include "move.h"
#include "pairs.h"
#include "weighted.h"

#define STREW_QUOTE(name) #name
#define STREW_NAME(name) STREW_QUOTE(name)

namespace strew::STREW_TARGET {

Folder choose_folder(const FoldRule& rule, Type type);  // In folding.cpp.

constinit const Loops kLoops = {
    .name = STREW_NAME(STREW_TARGET),
    .ravel = choose_ravel,
    .bend = bend_any,
    .offset = offset,
    .survey = survey,
    .select = select,
    .unpack = unpack,
    .count_ids = count_ids,
    .longest_row = longest_row,
    .fit_one_run = fit_one_run,
    .find_bins = find_bins,
    .fill = fill,
    .copy = copy,
    .contains = contains,
    .replace = replace,
    .move = move,
    .pad = pad,
    .combiner = combiner,
    .scatter_direct = choose_scatter_direct,
    .gather_direct = choose_gather_direct,
    .sum_bags = choose_sum_bags,
    .scale = choose_scale,
    .add_weighted = choose_weighted,
    .dots = dots,
    .count_winners = count_winners,
    .add_matches = add_matches,
    .average = average,
    .map = map,
    .folder = choose_folder,
    .interleave = interleave,
    .convert = choose_convert,
};

}  // namespace strew::STREW_TARGET
