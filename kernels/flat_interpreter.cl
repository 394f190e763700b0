// Runs some steps of any flat program. Its registers stay in `files` from one launch to the next.

// An errand ends a launch, with its values in `passed`. The next launch finds the host's answers in `results`.
FCL_INLINE void flat_pass(__global const flat_launch *launch, __global long *passed, long lane, flat_list list) {
    for (long k = 0; k < FLAT_COUNT(list); k++)
        flat_write(passed + k, FLAT_COUNT(list), lane, launch->lanes, FLAT_LISTED(list, k));
}

FCL_INLINE word flat_result(__global const flat_launch *launch, __global const long *results, long lane, long number) {
    number -= launch->first_result;
    if (number < 0 || number >= launch->results) return UNKNOWN;  // no launch can end inside a loop
    return flat_read(results + number, launch->results, lane, launch->lanes);
}

FCL_INLINE flat_list flat_list_of(__global const long *lists, long number, __global const long *file, int stride) {
    flat_list list = {flat_part_of(lists, number), file, stride};
    return list;
}

// A step's first word holds its operation in the low byte, and its result's register above that.
FCL_BODY void flat_interpret_item(
    FLAT_PARAMETERS, __global const uint4 *steps, __global const long *lists, __global const long *results,
    __global long *passed, __global long *file, int stride, long lane) {
#define REGISTER(number) (*(__global word *)(file + (number) * stride))
    uint stop = launch->stop;
    uint4 next = steps[launch->first];
    for (uint step = launch->first; step < stop;) {
        uint4 now = next;
        next = steps[++step];  // fetched early, so there is a spare one at the end
        word result = UNKNOWN;
        switch (now.x & 0xFF) { FLAT_CASES }
        REGISTER(now.x >> 8) = result;
    }
}

// Each work-group has a file to itself, in which a register's lanes lie side by side.
__kernel void flat_interpret(
    FLAT_PARAMETERS, __global const uint4 *steps, __global const long *lists, __global const long *results,
    __global long *passed, __global long *files) {
    long lane = get_global_id(0) * WIDTH;
    int stride = get_local_size(0) * WIDTH;
    __global long *file = files + get_group_id(0) * launch->registers * stride + get_local_id(0) * WIDTH;
    if (lane < launch->lanes)
        flat_interpret_item(launch, tables, given, found, unanswered, steps, lists, results, passed, file, stride, lane);
}
