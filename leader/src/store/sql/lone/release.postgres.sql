SELECT 1 WHERE {release_one}({namespace}, {name}, {key}, {slot}, {holder}, {keep}, {wake});
