from chain_env.drawing import cached_by_size


def test_many_small_pictures_are_kept_and_few_large_ones():
    drawn = []
    draw = cached_by_size(lambda size, number: drawn.append(size))
    for size in ((256, 256), (2048, 2048)):
        for number in [*range(100), 99, 0]:
            draw(size, number)
    assert (drawn.count((256, 256)), drawn.count((2048, 2048))) == (100, 101)
