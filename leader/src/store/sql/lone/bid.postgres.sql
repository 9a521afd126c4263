SELECT {bid_one}({namespace}, {name}, {key}, {slot}, {holder}, {node}, {address}, {lease}, {min_lease}) AS answer;
