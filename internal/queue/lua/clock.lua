return now_us
