return reserve(arg()) or 'ok'
