-- An hour of 1,000 hosts, each with one busy CPU, in the tables that `perflet agent --create` made.
-- There are 20 services of 2,000 stacks, 30 frames deep. A batch has 490 samples of about 250 stacks.
INSERT INTO frames SELECT intHash64(number), concat('/srv/service-', toString(intDiv(number, 10000))), '', 0,
    number, 0, [(concat('module::function_', toString(intDiv(number, 4))), '', '',
                 concat('src/file_', toString(intDiv(number, 100)), '.c'), number % 100 + 1, 0)], now() + 86400
FROM numbers(200000);

INSERT INTO stacks SELECT intHash64(number + 1000000),
    arrayMap(up -> intHash64(intDiv(number, 2000) * 10000 + 5 * toUInt64(
        intDiv(number % 2000, bitShiftLeft(toUInt32(1), least(intDiv(up, 2), 11))) * bitShiftLeft(toUInt32(1), least(intDiv(up, 2), 11))) + up % 5),
        range(toUInt64(30))), 30, 0, 0, 0, 0, now() + 86400
FROM numbers(40000);

CREATE TABLE batches ENGINE = Memory AS
SELECT number AS n, arrayReduce('sumMap',
    [arrayMap(i -> intHash64(1000000 + number % 20 * 2000 + toUInt64(pow(2000, intHash32(number * 1000 + i) / 4294967296))), range(490))],
    [arrayWithConstant(490, 1)]) AS sums
FROM numbers(7200) SETTINGS max_block_size = 1000;

-- The view would sort and merge 57 million rows, so the minutes are added up once, at the end.
DROP VIEW into_minutes;

INSERT INTO samples SELECT toStartOfHour(now()) - 3600 + step * 10 AS time, 10, intHash64(number), 'cpu-clock',
    map('service', name, 'version', '1', 'host', concat('host-', toString(host)), 'comm', name,
        'exe', concat('/srv/', name), 'unit', concat(name, '.service')),
    490, 490 * 20408163, sums.1, sums.2, arrayMap(count -> count * 20408163, sums.2), time + 86400
FROM (SELECT number, intDiv(number, 1000) AS step, number % 1000 AS host, concat('service-', toString(host % 20)) AS name,
             toUInt64((step + intDiv(host, 20) * 7) % 360 * 20 + host % 20) AS n FROM numbers(360000)) AS hosts
JOIN batches USING n SETTINGS max_block_size = 60000, min_insert_block_size_rows = 60000;

INSERT INTO minutes SELECT minute, series, stack, sum(each), sum(spent), now() + 86400 FROM (
    SELECT toStartOfMinute(time) AS minute, stacks, counts, values,
           sipHash64(event, mapFilter((k, v) -> k != 'host' AND k != 'container', labels)) AS series
    FROM samples) ARRAY JOIN stacks AS stack, counts AS each, values AS spent
GROUP BY minute, series, stack;

OPTIMIZE TABLE minutes FINAL;

OPTIMIZE TABLE samples FINAL;
