#include "base/index_set.h"

bool sw_index_set_init(sw_pool *pool, sw_index_set *set, uint32_t largest) {
    *set = (sw_index_set){0};
    do {
        largest /= 64;
        /* One word more, so that a search may step past the last index. */
        if (!SW_NEW(pool, set->levels[set->level_count], (size_t)largest + 2)) {
            return false;
        }
        set->level_count++;
    } while (largest > 0);
    return true;
}

void sw_index_set_add(sw_index_set *set, uint32_t index) {
    for (int level = 0; level < set->level_count; level++, index /= 64) {
        uint64_t before = set->levels[level][index / 64];
        set->levels[level][index / 64] = before | 1ULL << index % 64;
        if (before != 0) {
            break;
        }
    }
}

void sw_index_set_remove(sw_index_set *set, uint32_t index) {
    for (int level = 0; level < set->level_count; level++, index /= 64) {
        set->levels[level][index / 64] &= ~(1ULL << index % 64);
        if (set->levels[level][index / 64] != 0) {
            break;
        }
    }
}

uint32_t sw_index_set_next(const sw_index_set *set, uint32_t index) {
    for (int level = 0; level < set->level_count; level++, index = index / 64 + 1) {
        uint64_t above = set->levels[level][index / 64] >> index % 64;
        if (above != 0) {
            index += (uint32_t)__builtin_ctzll(above);
            while (level-- > 0) {
                index = index * 64 + (uint32_t)__builtin_ctzll(set->levels[level][index]);
            }
            return index;
        }
    }
    return SW_NONE;
}

uint32_t sw_index_set_previous(const sw_index_set *set, uint32_t index) {
    for (int level = 0; level < set->level_count; level++, index = index / 64 - 1) {
        uint64_t below = set->levels[level][index / 64] << (63 - index % 64);
        if (below != 0) {
            index -= (uint32_t)__builtin_clzll(below);
            while (level-- > 0) {
                index = index * 64 + 63 - (uint32_t)__builtin_clzll(set->levels[level][index]);
            }
            return index;
        }
        if (index < 64) {
            break;
        }
    }
    return SW_NONE;
}
