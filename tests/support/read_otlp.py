"""Checks a gzipped OTLP request against OpenTelemetry's published schema, and prints its samples.

Usage: read_otlp.py FILE
"""
import gzip
import sys

from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceRequest

request = ExportProfilesServiceRequest.FromString(gzip.open(sys.argv[1]).read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, 'it has fields that the schema lacks'
tables = request.dictionary
for field in tables.DESCRIPTOR.fields:
    entries = [entry if isinstance(entry, str) else entry.SerializeToString() for entry in getattr(tables, field.name)]
    assert not entries[0], f'{field.name} does not begin with zero'
    assert len(set(entries)) == len(entries), f'{field.name} has an entry twice'
strings = tables.string_table


def attributes(indices):
    pairs = [tables.attribute_table[index] for index in indices]
    return ''.join(f' {strings[pair.key_strindex]}={pair.value.string_value or pair.value.int_value}' for pair in pairs)


for resource in request.resource_profiles:
    print('resource', *[f'{pair.key}={pair.value.string_value}' for pair in resource.resource.attributes])
    for profile in resource.scope_profiles[0].profiles:
        assert len(profile.profile_id) == 16
        kind = profile.sample_type
        print(f'profile {strings[kind.type_strindex]} {strings[kind.unit_strindex]} {profile.time_unix_nano}'
              f' {profile.duration_nano}{attributes(profile.attribute_indices)}')
        for sample in profile.samples:
            names = [f'{strings[tables.function_table[line.function_index].name_strindex]}:{line.line}'
                     for index in tables.stack_table[sample.stack_index].location_indices
                     for line in tables.location_table[index].lines]
            print(*names, *sample.values, attributes(sample.attribute_indices))
